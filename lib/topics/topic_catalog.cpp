#include "topics/topic_catalog.hpp"

#include "base/text.hpp"

namespace weir::detail {

PartitionCounts TopicCatalog::topics_of(std::size_t source) const {
  if (blueprint_.is_pattern(source)) return matches.of(source);
  const std::string& topic = blueprint_.topic(source);
  return {{topic, partitions(topic).value_or(0)}};
}

void TopicCatalog::add_partitions_of(std::size_t source,
                                     std::vector<TopicPartition>& places) const {
  for (const auto& [topic, count] : topics_of(source)) {
    for (std::int32_t partition = 0; partition < count; ++partition)
      places.push_back({topic, partition});
  }
}

std::map<TopicPartition, std::size_t> TopicCatalog::inputs_of(TaskId task) const {
  std::map<TopicPartition, std::size_t> inputs;
  for (const std::size_t source : blueprint_.subtopology(task.subtopology).sources) {
    for (const auto& [topic, count] : topics_of(source)) {
      if (task.partition < count) inputs[{topic, task.partition}] = source;
    }
  }
  return inputs;
}

void TopicCatalog::set_partitions(const PartitionCounts& counts) {
  for (const auto& [topic, count] : counts) partitions_->insert_or_assign(topic, count);
}

std::optional<std::int32_t> TopicCatalog::partitions(const std::string& topic) const {
  const auto [lock, counts] = partitions_.lock();
  return counts.contains(topic) ? std::optional{counts.at(topic)} : std::nullopt;
}

void TopicCatalog::set_settings(const std::map<std::string, Properties>& settings) {
  for (const auto& [topic, each] : settings) settings_->insert_or_assign(topic, each);
}

std::optional<std::string> TopicCatalog::setting(const std::string& topic,
                                                 const std::string& key) const {
  const auto [lock, settings] = settings_.lock();
  const auto found = settings.find(topic);
  if (found == settings.end() || !found->second.contains(key)) return std::nullopt;
  return found->second.at(key);
}

std::optional<std::int64_t> TopicCatalog::number(const std::string& topic,
                                                 const std::string& key) const {
  return parse_number<std::int64_t>(setting(topic, key).value_or(""));
}

TopicLimits TopicCatalog::limits(const std::string& topic) const {
  TopicLimits limits;
  if (const auto bytes = number(topic, "max.message.bytes"))
    limits.bytes = static_cast<std::size_t>(*bytes);
  limits.needs_key =
      setting(topic, "cleanup.policy").value_or("").find("compact") != std::string::npos;
  if (setting(topic, "message.timestamp.type") != "CreateTime") return limits;
  const std::int64_t retention = number(topic, "retention.ms").value_or(-1);
  if (retention >= 0 && setting(topic, "cleanup.policy") != "compact")
    limits.retention = Duration{retention};
  limits.ahead = Duration{number(topic, "message.timestamp.after.max.ms").value_or(INT64_MAX)};
  limits.behind = Duration{number(topic, "message.timestamp.before.max.ms").value_or(INT64_MAX)};
  return limits;
}

std::optional<std::int64_t> TopicCatalog::lowest(const std::string& key) const {
  std::optional<std::int64_t> lowest;
  for (const auto& [topic, settings] : settings_.get()) {
    if (!settings.contains(key)) continue;
    const auto value = parse_number<std::int64_t>(settings.at(key));
    if (value && (!lowest || *value < *lowest)) lowest = value;
  }
  return lowest;
}

}  // namespace weir::detail

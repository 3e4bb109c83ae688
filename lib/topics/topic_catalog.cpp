#include "topics/topic_catalog.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::detail {

void TopicCatalog::set_partitions(const PartitionCounts& counts) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [topic, count] : counts) partitions_[topic] = count;
}

std::optional<std::int32_t> TopicCatalog::partitions(const std::string& topic) const {
  const std::scoped_lock lock{mutex_};
  const auto found = partitions_.find(topic);
  if (found == partitions_.end()) return std::nullopt;
  return found->second;
}

void TopicCatalog::set_settings(std::map<std::string, Properties> settings) {
  const std::scoped_lock lock{mutex_};
  settings.merge(settings_);
  settings_ = std::move(settings);
}

std::optional<std::string> TopicCatalog::setting(const std::string& topic,
                                                 const std::string& key) const {
  const std::scoped_lock lock{mutex_};
  const auto found = settings_.find(topic);
  if (found == settings_.end() || !found->second.contains(key)) return std::nullopt;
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
  limits.ahead = Duration{number(topic, "message.timestamp.after.max.ms").value_or(INT64_MAX)};
  limits.behind = Duration{number(topic, "message.timestamp.before.max.ms").value_or(INT64_MAX)};
  return limits;
}

std::optional<std::int64_t> TopicCatalog::lowest(const std::string& key) const {
  const std::scoped_lock lock{mutex_};
  std::optional<std::int64_t> lowest;
  for (const auto& [topic, settings] : settings_) {
    if (!settings.contains(key)) continue;
    const auto value = parse_number<std::int64_t>(settings.at(key));
    if (value && (!lowest || *value < *lowest)) lowest = value;
  }
  return lowest;
}

}  // namespace weir::detail

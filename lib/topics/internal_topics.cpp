#include "topics/internal_topics.hpp"

#include <absl/strings/str_split.h>

#include "topics/compaction.hpp"

namespace weir::detail {
namespace {

/// Small, since only whole segments are deleted; but managed services refuse less than this.
constexpr const char* segment_bytes = "52428800";
constexpr const char* size_limit = "retention.bytes";

/// Weir trims these itself, and the brokers' own limits would cut what it still needs.
Properties kept_until_trimmed(const char* policy) {
  return {{"cleanup.policy", policy}, {"retention.ms", "-1"}, {size_limit, "-1"}};
}

Properties passing_defaults() {
  Properties settings = kept_until_trimmed("delete");
  settings["segment.bytes"] = segment_bytes;
  return settings;
}

Properties changelog_defaults(const Config& config, const StoreSpec& store) {
  // Windows expire by event time, of which the broker's retention knows nothing: Weir trims them.
  if (store.has_windows()) return kept_until_trimmed("compact,delete");
  if (store.kind != StoreKind::versioned) return {{"cleanup.policy", "compact"}};
  const Duration lag = first_compaction_lag(config, store);
  return {{"cleanup.policy", "compact"}, {"min.compaction.lag.ms", std::to_string(lag.count())}};
}

std::set<std::string> policies(const std::string& list) {
  return absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
}

}  // namespace

std::vector<broker::NewTopic> control_topics(const Config& config) {
  std::vector<broker::NewTopic> topics{
      {config.coordination_topic(), 1, config.replication_factor, passing_defaults()},
      {config.heartbeat_topic(),
       1,
       config.replication_factor,
       {{"cleanup.policy", "delete"},
        {"retention.ms", "3600000"},
        {"segment.bytes", segment_bytes}}},
      {config.manifest_topic(), 1, config.replication_factor, {{"cleanup.policy", "compact"}}}};
  if (config.topic_settings.contains(size_limit))
    topics.front().settings[size_limit] = config.topic_settings.at(size_limit);
  const auto quorum = config.topic_settings.find("min.insync.replicas");
  for (broker::NewTopic& topic : topics) {
    topic.settings["message.timestamp.type"] = "LogAppendTime";
    if (quorum != config.topic_settings.end()) topic.settings.insert(*quorum);
  }
  return topics;
}

broker::NewTopic late_topic(const Config& config) {
  broker::NewTopic topic{
      config.late_topic(), 1, config.replication_factor, {{"cleanup.policy", "delete"}}};
  for (const char* key : {"min.insync.replicas", "max.message.bytes"}) {
    if (config.topic_settings.contains(key)) topic.settings[key] = config.topic_settings.at(key);
  }
  return topic;
}

std::vector<broker::NewTopic> internal_topics(const Config& config, const Blueprint& blueprint,
                                              const PartitionCounts& counts) {
  std::vector<broker::NewTopic> topics = control_topics(config);
  const auto add = [&](const std::string& name, Properties settings, Properties defaults) {
    settings.merge(Properties{config.topic_settings});
    settings.merge(defaults);
    settings.try_emplace("message.timestamp.type", "CreateTime");
    topics.push_back({name, counts.at(name), config.replication_factor, std::move(settings)});
  };
  for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint.nodes()[node];
    if (spec.kind != NodeKind::source || !spec.is_repartition) continue;
    add(blueprint.topic(node), {}, passing_defaults());
  }
  for (std::size_t store = 0; store < blueprint.stores().size(); ++store) {
    const StoreSpec& spec = blueprint.stores()[store];
    if (spec.global_topic || !spec.options.logged) continue;
    add(blueprint.changelog(store), spec.options.changelog_settings,
        changelog_defaults(config, spec));
  }
  return topics;
}

void check_internal(const TopicCatalog& catalog, const broker::NewTopic& wanted,
                    std::int32_t partitions) {
  if (partitions != wanted.partitions) {
    throw Error{fmt::format(
        "the internal topic '{}' has {} partitions, but this topology and its inputs need {}. Keys "
        "would no longer meet their state: {}",
        wanted.name, partitions, wanted.partitions,
        partitions < wanted.partitions
            ? reshard_advice
            : "use a new application.id, or delete the internal topics and reset the offsets")};
  }
  const std::string& needed = wanted.settings.at("cleanup.policy");
  const std::string found = catalog.setting(wanted.name, "cleanup.policy").value_or(needed);
  // A window changelog that is only compacted cannot be trimmed, but loses nothing.
  if (policies(found) == policies(needed) || (found == "compact" && policies(needed).size() > 1)) {
    return;
  }
  throw Error{fmt::format("the internal topic '{}' has cleanup.policy={}, but needs {}",
                          wanted.name, found, needed)};
}

void check_is_bounded(const TopicCatalog& catalog, const broker::NewTopic& wanted) {
  const auto asked = wanted.settings.find(size_limit);
  if (catalog.can_trim || asked == wanted.settings.end() || asked->second != "-1") return;
  throw Error{fmt::format(
      "this cluster has no DeleteRecords, so the internal topic '{}' would grow for ever. Set "
      "topic.{} to more than a partition's longest backlog, and than its share of a store with "
      "windows. Weir stops if the broker deletes what is still needed",
      wanted.name, size_limit)};
}

void fit_size_limit(broker::Admin& admin, const TopicCatalog& catalog,
                    const broker::NewTopic& wanted) {
  const auto asked = wanted.settings.find(size_limit);
  if (asked == wanted.settings.end()) return;
  const std::int64_t found = catalog.number(wanted.name, size_limit).value_or(-1);
  const bool is_unbounded = !catalog.can_trim && found < 0;
  if (!is_unbounded && (asked->second != "-1" || found < 0)) return;
  try {
    admin.alter_topic(wanted.name, {*asked}, std::chrono::seconds{5});
  } catch (const broker::KafkaError& error) {
    if (error.is_retriable()) throw;
    if (is_unbounded) {
      throw Error{
          fmt::format("{}. Set {}={} on it by hand", error.what(), size_limit, asked->second)};
    }
    throw Error{fmt::format(
        "the internal topic '{0}' has {1}={2}, so the broker may delete records that are still "
        "needed, and Weir {3}. Set it to -1, or accept the limit with topic.{1}={2}",
        wanted.name, size_limit, found, error.what())};
  }
}

}  // namespace weir::detail

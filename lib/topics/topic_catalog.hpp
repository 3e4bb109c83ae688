#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/locked.hpp"
#include "base/topic_limits.hpp"
#include "config/config.hpp"
#include "topics/topic_matches.hpp"

namespace weir::detail {

/// What the process knows of the topics that it uses. Safe to use from any thread.
class TopicCatalog {
 public:
  explicit TopicCatalog(const Blueprint& blueprint) : blueprint_{blueprint} {}

  /// A source's one topic, or those that its pattern matches.
  [[nodiscard]] PartitionCounts topics_of(std::size_t source) const;
  void add_partitions_of(std::size_t source, std::vector<TopicPartition>& places) const;
  /// Each with its source.
  [[nodiscard]] std::map<TopicPartition, std::size_t> inputs_of(TaskId task) const;

  void set_partitions(const PartitionCounts& counts);
  [[nodiscard]] std::optional<std::int32_t> partitions(const std::string& topic) const;

  /// Other topics keep theirs.
  void set_settings(const std::map<std::string, Properties>& settings);
  /// Empty if the topic could not be described.
  [[nodiscard]] std::optional<std::string> setting(const std::string& topic,
                                                   const std::string& key) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& topic,
                                                   const std::string& key) const;
  [[nodiscard]] TopicLimits limits(const std::string& topic) const;
  /// The lowest value of a setting among all topics.
  [[nodiscard]] std::optional<std::int64_t> lowest(const std::string& key) const;

  TopicMatches matches;
  /// Whether the cluster has DeleteRecords.
  std::atomic<bool> can_trim = true;

 private:
  const Blueprint& blueprint_;
  Locked<PartitionCounts> partitions_;
  Locked<std::map<std::string, Properties>> settings_;
};

}  // namespace weir::detail

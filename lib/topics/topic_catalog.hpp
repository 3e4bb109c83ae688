#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/locked.hpp"
#include "base/topic_limits.hpp"
#include "config/config.hpp"
#include "topology/partitioning.hpp"

namespace weir::detail {

/// What the process knows of the topics that it uses. Safe to use from any thread.
class TopicCatalog {
 public:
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

 private:
  Locked<PartitionCounts> partitions_;
  Locked<std::map<std::string, Properties>> settings_;
};

}  // namespace weir::detail

#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/records.hpp"
#include "broker/group.hpp"
#include "task/checkpoint.hpp"
#include "topology/partitioning.hpp"

namespace weir::detail {

using Checkpoints = std::map<TaskId, Checkpoint>;

/// What earlier builds have left in Kafka, or in a test's topics.
struct Traces {
  using Visit = std::function<void(const TopicPartition&, const InputRecord&)>;

  /// All that exist.
  PartitionCounts topics;
  /// The application's changelogs that hold anything.
  std::set<std::string> filled = {};
  /// The group's offsets, in this build's inputs and in those of earlier ones.
  broker::CommittedOffsets committed = {};
  /// Whether the group has members.
  bool is_running = false;
  /// Whether a topic has records past the committed offsets.
  std::function<bool(const std::string& topic)> has_unread = [](const std::string&) {
    return false;
  };
  /// Shows some of a changelog's oldest and newest records.
  std::function<void(const std::string& topic, const Visit&)> sample = {};
};

/// What the offsets say of each task of this build that has any.
Checkpoints checkpoints_of(const Blueprint& blueprint, const broker::CommittedOffsets& committed);

/// The highest end that the commits give a changelog, if any names it. Only they tell an
/// application's own changelogs from those of one with a longer id.
std::optional<std::int64_t> committed_end(const broker::CommittedOffsets& committed,
                                          const std::string& changelog);

}  // namespace weir::detail

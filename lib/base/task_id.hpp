#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace weir::detail {

struct TaskId {
  std::int32_t subtopology = 0;
  std::int32_t partition = 0;

  /// As Kafka Streams writes it: "1_3".
  [[nodiscard]] std::string name() const {
    return std::to_string(subtopology) + "_" + std::to_string(partition);
  }

  friend auto operator<=>(const TaskId&, const TaskId&) = default;
};

/// Counts a process's activations of tasks, so that messages about an earlier one are dropped.
using Generation = std::uint64_t;

/// The low 64 bits of the id that the broker gives each topic that it creates, if it gives any.
enum class TopicId : std::uint64_t { unknown };

/// Whether a topic has surely been created again.
constexpr bool differ(TopicId one, TopicId other) {
  return one != other && one != TopicId::unknown && other != TopicId::unknown;
}

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  [[nodiscard]] std::string name() const { return topic + "[" + std::to_string(partition) + "]"; }

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
};

}  // namespace weir::detail

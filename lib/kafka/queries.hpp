#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/task_id.hpp"
#include "kafka/handle.hpp"

// Blocking questions that any handle can ask. They throw KafkaError.

namespace weir::detail::kafka {

using Offsets = std::map<TopicPartition, std::int64_t>;

/// Empty if there is no such topic. Asked of a producer, this creates one where the broker allows.
std::optional<std::int32_t> partition_count(Handle& handle, const std::string& topic,
                                            Duration timeout);

enum class Edge { start, end };

/// On a handle that reads committed records, the end is the last stable offset.
Offsets list_offsets(Handle& handle, const std::vector<TopicPartition>& partitions, Edge edge,
                     Duration timeout);

}  // namespace weir::detail::kafka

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

/// With their partition counts.
std::map<std::string, std::int32_t> list_topics(Handle& handle, Duration timeout);

enum class Edge { start, end };

/// On a handle that reads committed records, the end is the last stable offset.
Offsets list_offsets(Handle& handle, const std::vector<TopicPartition>& partitions, Edge edge,
                     Duration timeout);

/// Of the first record dated `time` or later, or else the end.
Offsets offsets_at(Handle& handle, const std::vector<TopicPartition>& partitions, Timestamp time,
                   Duration timeout);

}  // namespace weir::detail::kafka

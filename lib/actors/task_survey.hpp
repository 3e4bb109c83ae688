#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/runtime.hpp"
#include "cluster/input_start.hpp"

// Blocking questions about a task's topics, for errands. They throw KafkaError.

namespace weir::detail {

using LogExtents = std::map<TopicPartition, LogExtent>;

/// What the group has committed for a task, once no open transaction can change it.
InputPositions fetch_committed(Runtime& runtime, TaskId task);

/// The ends include records that are not yet committed.
LogExtents measure_logs(Runtime& runtime, const std::vector<TopicPartition>& places);

/// Fills in all that Kafka knows.
std::vector<InputFacts> survey_inputs(Runtime& runtime, TaskId task,
                                      const InputPositions& committed);

}  // namespace weir::detail

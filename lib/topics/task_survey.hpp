#pragma once

#include "replica/task_replica.hpp"
#include "topics/connection.hpp"

// Blocking questions about a task's topics. They throw KafkaError.

namespace weir::detail {

/// What the group has committed for a task, once no open transaction can change it.
InputPositions fetch_committed(Connection& kafka, TaskId task);

/// The ends include records that are not yet committed.
LogExtents measure_logs(Connection& kafka, const std::vector<TopicPartition>& places);

/// A fault that may pass is given in the survey.
TaskSurvey survey_task(Connection& kafka, TaskId task,
                       const std::vector<TopicPartition>& changelogs, bool is_restoring);

/// For an input with no committed offset: asks where its source's reset policy starts it.
void find_reset_offset(Connection& kafka, std::size_t source, InputFacts& input);

}  // namespace weir::detail

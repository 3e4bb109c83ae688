#pragma once

#include "actors/runtime.hpp"
#include "task/commit_metadata.hpp"

namespace weir::detail {

/// What the group has committed for a task, once no open transaction can change it. Throws
/// KafkaError.
InputPositions fetch_committed(Runtime& runtime, TaskId task);

/// Where a task starts in each input. Throws KafkaError, and Error if records were lost or the
/// settings give no place.
InputPositions choose_start(Runtime& runtime, TaskId task, InputPositions committed);

}  // namespace weir::detail

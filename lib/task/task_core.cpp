#include "task/task_core.hpp"

#include <absl/cleanup/cleanup.h>

namespace weir::detail {

TaskCore::Culprit TaskCore::identify(const std::function<Headers(Failure&)>& name_culprit) {
  // Last, since it may change what a row's key and value refer to.
  const absl::Cleanup undo = [this] {
    if (is_undoable) undo_log.undo();
  };
  try {
    throw;
  } catch (const FinalRecordError&) {
    throw;
  } catch (const RecordError& error) {
    Culprit culprit{error.failure(), {}};
    culprit.headers = name_culprit(culprit.failure);
    if (!is_undoable) throw FinalRecordError{culprit.failure};
    return culprit;
  }
}

void TaskCore::leave_out(const Failure& failure, const Headers& headers) {
  errors.handle(failure, headers, environment.wall_clock(), dead_letters);
  if (trace) trace->on_left_out(failure);
  undo_log.drop(drop_reason(failure.stage));
}

}  // namespace weir::detail

#include "task/task_core.hpp"

#include <absl/cleanup/cleanup.h>

namespace weir::detail {

TaskCore::Culprit TaskCore::identify(const std::function<Headers(Failure&)>& name_culprit) {
  const CacheLedger& ledger = stores.environment().ledger;
  const bool can_undo = is_undoable && (!ledger.has_skipped_copy || ledger.depth > 1);
  // Last, since it may change what a row's key and value refer to.
  const absl::Cleanup undo = [&] {
    if (can_undo) undo_log.undo();
  };
  try {
    throw;
  } catch (const FinalRecordError&) {
    throw;
  } catch (const RecordError& error) {
    if (is_undoable && !can_undo) {
      throw Rerun{fmt::format("task {} goes back to its last commit, to undo a failure in '{}'",
                              id.name(), error.failure().node)};
    }
    Culprit culprit{error.failure(), {}};
    culprit.headers = name_culprit(culprit.failure);
    if (!is_undoable) throw FinalRecordError{culprit.failure};
    return culprit;
  }
}

void TaskCore::leave_out(const Failure& failure, const Headers& headers) {
  const LogScope scope{id};
  errors.handle(failure, headers, environment.wall_clock(), dead_letters);
  if (environment.care != nullptr && failure.stage != Stage::decoding) {
    environment.care->on_failure(environment.wall_clock());
    stores.environment().ledger.may_skip_copies = false;
  }
  if (trace) trace->on_left_out(failure);
  undo_log.drop(drop_reason(failure.stage));
}

}  // namespace weir::detail

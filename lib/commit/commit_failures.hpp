#pragma once

#include <cstddef>
#include <map>

#include "base/task_id.hpp"

namespace weir::detail {

/// Tells a commit that will never succeed from bad luck. A task that goes back to its last commit
/// does the same work again, so only a commit of about the size that failed counts as progress.
class CommitFailures {
 public:
  void on_committed(TaskId task, std::size_t bytes) {
    const auto streak = streaks_.find(task);
    if (streak != streaks_.end() && bytes >= streak->second.bytes / 2) streaks_.erase(streak);
  }

  /// Whether to give up. A transaction that ran out of time is less likely to be bad luck.
  bool on_failed(TaskId task, std::size_t bytes, bool has_timed_out) {
    Streak& streak = streaks_[task];
    streak.bytes = bytes;
    return ++streak.failures >= (has_timed_out ? 3 : 10);
  }

 private:
  struct Streak {
    std::size_t bytes = 0;
    int failures = 0;
  };

  std::map<TaskId, Streak> streaks_;
};

}  // namespace weir::detail

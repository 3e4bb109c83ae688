#pragma once

#include <cstdint>

#include "base/clock.hpp"
#include "base/task_errors.hpp"

namespace weir::detail {

/// To undo a failed record, a task needs copies of the values that it has changed. Failures are
/// rare, so it copies no large ones, and after a failure starts again from its last commit. This
/// outlasts the task, and tells the next for how long to copy all.
class Care {
 public:
  /// `progress` is the sum of the task's offsets.
  [[nodiscard]] bool is_needed(std::int64_t progress, Timestamp now) const {
    return progress <= failed_at_ || now < until_;
  }
  void on_failure(Timestamp now) { until_ = now + std::chrono::seconds{30}; }
  void on_rerun(std::int64_t progress, Timestamp now) {
    failed_at_ = progress;
    on_failure(now);
  }

 private:
  std::int64_t failed_at_ = -1;
  Timestamp until_ = Timestamp::min();
};

}  // namespace weir::detail

#pragma once

#include <atomic>
#include <map>

#include "base/clock.hpp"
#include "base/task_id.hpp"
#include "broker/errors.hpp"

namespace weir::detail {

/// Learns from how transactions end how large they may be, so that a slow link or a quota does not
/// make them time out. It also tells a commit that will never succeed from bad luck.
class CommitSizer {
 public:
  /// The bytes that each task has in one transaction.
  using Sizes = std::map<TaskId, std::size_t>;

  explicit CommitSizer(Duration transaction_timeout) : timeout_{transaction_timeout} {}

  /// For all tasks together. This alone may be called from any thread.
  [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }

  void on_committed(const Sizes& sizes, Instant::duration took);
  /// Throws PermanentError once such commits seem bound to fail.
  void on_failed(const Sizes& sizes, Instant::duration took, std::string_view reason);

 private:
  static constexpr std::size_t smallest = 64U << 10U;
  static constexpr std::size_t largest = SIZE_MAX / 4;

  /// A task that goes back to its last commit does the same work again. So its failures count as
  /// one run until it has committed half as much as failed last.
  struct Streak {
    std::size_t bytes_left = 0;
    int failures = 0;
  };

  Duration timeout_;
  /// What its round trips cost a transaction of any size.
  Instant::duration quickest_ = Instant::duration::max();
  std::atomic<std::size_t> most_bytes_ = largest;
  std::map<TaskId, Streak> streaks_;
};

}  // namespace weir::detail

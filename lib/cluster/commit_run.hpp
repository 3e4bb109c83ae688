#pragma once

#include <cstddef>
#include <span>

#include "base/guarantee.hpp"

namespace weir::detail {

enum class CommitStep {
  /// That no input has been re-created since the last commit.
  check_inputs,
  begin_transaction,
  write_output,
  write_changelogs,
  /// Until everything written so far is acknowledged.
  await_acknowledgements,
  send_offsets,
  commit_transaction,
  commit_offsets,
};

enum class StepResult {
  done,
  /// It may have happened, and doing it again is safe.
  retry,
  /// It may have happened, and nothing more can be done or learnt through this producer.
  failed,
};

/// The order of one commit, and what follows from each step's result. Others do the steps.
class CommitRun {
 public:
  enum class Outcome {
    running,
    committed,
    /// The commit may have succeeded or not. Only the new-owner path can tell.
    unknown,
  };

  explicit CommitRun(Guarantee guarantee);

  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] CommitStep step() const { return steps_[next_]; }
  /// `may_retry` is false once time has run out.
  void record(StepResult result, bool may_retry);

 private:
  std::span<const CommitStep> steps_;
  std::size_t next_ = 0;
  Outcome outcome_ = Outcome::running;
};

}  // namespace weir::detail

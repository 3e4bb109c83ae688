#pragma once

#include <span>

#include "broker/group.hpp"

#include "commit/committed_history.hpp"
#include "config/config.hpp"
#include "task/seal.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail {

/// What one activation of a task has committed. Only the Committer touches it.
struct TaskCommits {
  TaskId id;
  ChangelogHistory history;
  InputPositions committed = {};
  /// Topics of a pattern that have gone. The work stands, but their offsets cannot be committed.
  std::set<std::string> deleted_inputs = {};
};

/// A task has at most one at a time.
struct CommitRequest {
  std::shared_ptr<TaskCommits> task;
  /// With number 0 it only claims input, under at-most-once.
  Seal seal;
  bool is_urgent = false;
  /// Inputs whose reader has lost its place, with the offset from which their records are new.
  std::map<std::string, std::int64_t> lost_inputs = {};
};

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

enum class CommitStep {
  check_inputs,
  begin_transaction,
  write_output,
  write_changelogs,
  await_acknowledgements,
  check_changelog_ends,
  send_offsets,
  commit_transaction,
  commit_offsets,
  confirm,
};

/// Takes seals in, and gives out the steps of their commits for others to do. Each seal is complete
/// in itself, so a commit takes those that have come and waits for no task.
class Committer {
 public:
  struct ChangelogWrite {
    TopicPartition place;
    const RecordBuffer* changes;
    /// To be raised when the last record is acknowledged.
    std::int64_t* end;
    /// If the log then ends before this, it is not the log that it was.
    std::int64_t least_end;
  };

  Committer(const Config& config, const Blueprint& blueprint, CommitFailures& failures)
      : config_{config}, blueprint_{blueprint}, failures_{failures} {}

  void add(CommitRequest request, Instant now);
  /// What came with a task's seal and is not yet written. Its later output must not overtake that.
  OutputBatch take_output(TaskId task);

  /// When the next step is due, or the next commit.
  [[nodiscard]] Instant due(std::size_t running_tasks) const;
  [[nodiscard]] bool is_committing() const { return !steps_.empty(); }
  void begin(Instant now);
  [[nodiscard]] CommitStep step() const { return steps_.front(); }
  void on_done() { steps_ = steps_.subspan(1); }
  /// Whether the step will be tried again. If not, only a new owner can tell whether the commit has
  /// succeeded. Throws PermanentError once such commits seem bound to fail.
  bool on_failed(const broker::KafkaError& error, bool has_time_left, Instant now);

  // What the steps work with, in their order.

  /// The inputs for which the group must still have an offset.
  [[nodiscard]] std::vector<TopicPartition> committed_inputs() const;
  /// All topics whose offsets are to be committed.
  [[nodiscard]] std::set<std::string> input_topics() const;
  /// Commits no more offsets of that topic for the tasks that read it, and gives those.
  std::vector<TaskId> forget_input(const std::string& topic);
  /// Leaves out the work of each task with an input that has none. Gives those inputs.
  std::multimap<TaskId, std::string> drop_replaced_inputs(const broker::CommittedOffsets& kept);
  std::vector<OutputBatch> take_output();
  const std::vector<ChangelogWrite>& changelog_writes();
  /// Throws KafkaError if a changelog is shorter than what was written to it.
  void check_changelog_ends(const std::function<std::int64_t(const TopicPartition&)>& find_end);
  broker::CommittedOffsets offsets();
  /// Ends the commit, and gives its requests back.
  std::vector<CommitRequest> confirm();
  [[nodiscard]] Instant began() const { return began_; }

 private:
  const Config& config_;
  const Blueprint& blueprint_;
  CommitFailures& failures_;
  std::vector<CommitRequest> waiting_;
  Instant gather_until_;
  std::vector<CommitRequest> committing_;
  std::span<const CommitStep> steps_;
  std::map<TaskId, std::size_t> bytes_;
  std::vector<ChangelogWrite> writes_;
  Instant began_;
  Instant retry_at_;
};

}  // namespace weir::detail

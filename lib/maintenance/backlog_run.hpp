#pragma once

#include <deque>

#include "maintenance/job_writer.hpp"
#include "maintenance/old_task.hpp"
#include "maintenance/reshard_journal.hpp"

namespace weir::detail::maintenance {

/// Runs all the old tasks of one sub-topology on this thread, until they have nothing unread and
/// agree on the time, so that any key can go to any new task.
class BacklogRun {
 public:
  /// Restores them. `committed` is what the group has, and is kept up to date. A run with no writer
  /// can only rehearse.
  BacklogRun(Deployment& deployment, LocalCopies& copies, ReshardJournal& journal,
             Checkpoints& committed, JobWriter* writer, std::int32_t subtopology);

  /// Commits nothing. Throws Error if `run` is bound to find saved numbers that it cannot merge.
  void rehearse();
  void run();

 private:
  void process_own_records(std::int32_t partition);
  void process_other_records();
  void commit_if_due(OldTask& old);
  void process(OldTask& old, std::size_t limit);
  void advance_time();
  [[nodiscard]] bool holds_time_for_calls(const Task& task) const;
  void release_holds();
  [[nodiscard]] SavedNumbers merged_saved_numbers();
  /// Commits all tasks at once, with the journal. `begun` is what one of them has asked for.
  void commit_seals(std::optional<CommitRequest> begun = {});
  void commit(std::span<CommitRequest> requests);

  Deployment& deployment_;
  const Blueprint& blueprint_ = deployment_.blueprint;
  ReshardJournal& journal_;
  Checkpoints& committed_;
  JobWriter* writer_;
  std::int32_t subtopology_;
  const Subtopology& part_;
  bool moves_;
  Tally& tally_;
  std::deque<OldTask> tasks_;
  std::int64_t processed_ = 0;
  Throttle progress_notice_{std::chrono::seconds{1}};
};

}  // namespace weir::detail::maintenance

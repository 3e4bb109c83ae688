#pragma once

#include <deque>

#include "maintenance/old_task.hpp"
#include "maintenance/reshard_journal.hpp"
#include "maintenance/transactions.hpp"

namespace weir::detail::maintenance {

/// Runs all the old tasks of one sub-topology on this thread, until they have nothing unread and
/// agree on the time, so that any key can go to any new task.
class BacklogRun {
 public:
  /// Restores them.
  BacklogRun(Deployment& deployment, LocalCopies& copies, const ReshardJournal& journal,
             std::int32_t subtopology);

  /// Commits nothing. Throws Error if `run` is bound to find saved numbers that it cannot merge.
  void rehearse();
  /// `committed` is what the group has, and is kept up to date.
  void run(Transactions& transactions, ReshardJournal& journal,
           broker::CommittedOffsets& committed);

 private:
  void process_own_records(std::int32_t partition);
  void process_other_records();
  void commit_if_due(const Task& task);
  void process(Task& task, std::size_t limit);
  void advance_time();
  [[nodiscard]] bool holds_time_for_calls(const Task& task) const;
  void release_holds();
  [[nodiscard]] SavedNumbers merged_saved_numbers();
  void commit_seals();
  void commit(const std::function<CommitRequest(OldTask&)>& request_of);

  Deployment& deployment_;
  const Blueprint& blueprint_ = deployment_.blueprint;
  const Subtopology& part_;
  bool moves_;
  Tally& tally_;
  std::deque<OldTask> tasks_;
  CommitFailures failures_;
  Committer committer_{deployment_.config, blueprint_, failures_};
  Instant next_commit_;
  std::int64_t processed_ = 0;
  Throttle progress_notice_{std::chrono::seconds{1}};

  // Only during `run`.
  Transactions* transactions_ = nullptr;
  ReshardJournal* journal_ = nullptr;
  broker::CommittedOffsets* committed_ = nullptr;
};

}  // namespace weir::detail::maintenance

#pragma once

#include "commit/committer.hpp"
#include "maintenance/deployment.hpp"
#include "replica/task_replica.hpp"
#include "task/task.hpp"

namespace weir::detail::maintenance {

/// The state directory and the global stores, for tasks that run outside the group.
class LocalCopies {
 public:
  /// Returns once the global stores are loaded.
  LocalCopies(Deployment& deployment, Tally& tally);

  [[nodiscard]] const ReplicaEnvironment& environment() const { return environment_; }
  [[nodiscard]] PurgeList& purge_list() { return purge_list_; }
  [[nodiscard]] StoreBases global_stores() { return globals_.state().bases(); }
  /// Until a reader has more, or for a moment.
  void wait() { wakeup_.wait(Duration{20}); }

 private:
  Wakeup wakeup_;
  Meter meter_;
  PurgeList purge_list_;
  std::atomic<std::size_t> count_ = 0;
  std::unique_ptr<StateDirectory> directory_;
  ReplicaEnvironment environment_;
  Replica globals_;
};

/// A task under the old partition count, on its restored stores. Its watermarks stay where they
/// were committed, since it gets records out of their order.
class OldTask {
 public:
  OldTask(Deployment& deployment, LocalCopies& copies, TaskId id);
  OldTask(const OldTask&) = delete;
  OldTask& operator=(const OldTask&) = delete;
  ~OldTask();

  [[nodiscard]] Task& task() { return task_; }
  [[nodiscard]] InputQueue* input(const std::string& topic);
  CommitRequest seal() { return {commits_, task_.seal()}; }
  /// Only the offsets and the metadata of the last commit, or of the start.
  [[nodiscard]] CommitRequest claim() const { return {commits_, {0, {}, {}, positions_}}; }
  void on_committed(const CommitRequest& request);

 private:
  Restored restore(Deployment& deployment, TaskId id);

  LocalCopies& copies_;
  const Log& log_;
  TaskReplica replica_;
  Restored start_;
  InputPositions positions_ = start_.positions;
  std::shared_ptr<TaskCommits> commits_;
  Task task_;
};

}  // namespace weir::detail::maintenance

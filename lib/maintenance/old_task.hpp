#pragma once

#include "maintenance/deployment.hpp"
#include "runner/task_runner.hpp"

namespace weir::detail::maintenance {

/// The state directory and the global stores, for tasks that run outside the group.
class LocalCopies {
 public:
  /// Returns once the global stores are loaded.
  LocalCopies(Deployment& deployment, Tally& tally);

  [[nodiscard]] const ReplicaEnvironment& environment() const { return environment_; }
  [[nodiscard]] PurgeList& purge_list() { return purge_list_; }
  [[nodiscard]] StoreBases global_stores() { return globals_.state().bases(); }

 private:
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
  using Commit = std::function<void(CommitRequest&)>;

  /// With no `commit`, changelogs that need a rewrite are left as they are.
  OldTask(Deployment& deployment, LocalCopies& copies, TaskId id, const Commit& commit);
  OldTask(const OldTask&) = delete;
  OldTask& operator=(const OldTask&) = delete;
  ~OldTask();

  [[nodiscard]] TaskRunner& runner() { return runner_; }
  [[nodiscard]] Task& task() { return runner_.task(); }
  [[nodiscard]] InputQueue* input(const std::string& topic);
  void on_committed(const CommitRequest& request);

 private:
  TaskStart restore(Deployment& deployment, TaskId id, const Commit& commit);
  Restored catch_up(Deployment& deployment, TaskId id);

  LocalCopies& copies_;
  const Log& log_;
  SharedCopy unqueried_;
  TaskReplica replica_;
  TaskRunner runner_;
};

}  // namespace weir::detail::maintenance

#pragma once

#include "actors/services.hpp"

namespace weir::detail {

/// How far a local copy is, for the coordinator to read when it likes.
struct CopyGauge {
  std::atomic<std::int64_t> position = 0;
  std::atomic<bool> is_warm = false;
  std::atomic<std::uint64_t> key_fits = 0;
  std::atomic<std::int32_t> fit_partitions = 0;
};

/// `wake` is called when one of its readers has records.
ReplicaEnvironment replica_environment(Services& services, const std::function<void()>& wake);

/// The only writer of one task's local copy, whether that is active, restoring or a standby.
class ChangelogActor final : public Actor<ChangelogMessage> {
 public:
  ChangelogActor(Services& services, ActorSystem& actors, TaskId task,
                 std::shared_ptr<CopyGauge> gauge, detail::Address<CoordinatorMessage> coordinator)
      : services_{services},
        actors_{actors},
        task_{task},
        gauge_{std::move(gauge)},
        coordinator_{std::move(coordinator)} {}

 private:
  void handle(ChangelogMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;
  void carry_out(TaskReplica::Step step);
  void ask(TaskReplica::Question question, std::uint64_t number);

  Services& services_;
  ActorSystem& actors_;
  TaskId task_;
  std::shared_ptr<CopyGauge> gauge_;
  detail::Address<CoordinatorMessage> coordinator_;
  detail::Address<TaskMessage> task_actor_;
  std::optional<TaskReplica> replica_;
  bool is_continuing_ = false;
  /// Its last question failed, so it keeps out of those that tasks share.
  bool is_troubled_ = false;
};

}  // namespace weir::detail

#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "actors/errands.hpp"
#include "actors/replica.hpp"

namespace weir::detail {

/// How far a local copy is, for the coordinator to read when it likes.
struct CopyGauge {
  std::atomic<std::int64_t> position = 0;
  /// A standby within `acceptable.recovery.lag`.
  std::atomic<bool> is_warm = false;
};

/// The only writer of one task's local copy, whether that is active, restoring or a standby.
class ChangelogActor final : public Actor<ChangelogMessage> {
 public:
  ChangelogActor(Runtime& runtime, ActorSystem& actors, TaskId task,
                 std::shared_ptr<CopyGauge> gauge, detail::Address<CoordinatorMessage> coordinator);

 private:
  enum class Role { none, standby, restoring, active };

  struct Survey {
    InputPositions committed;
    LogExtents changelogs;
    /// Only for a restore.
    std::vector<InputFacts> inputs;
    /// Why Kafka could not answer, if it could not.
    std::optional<std::string> trouble;
  };

  void handle(ChangelogMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void take_role(Role role);
  void add(Committed& committed);
  void work();
  void prepare();
  void on_survey(Survey survey);
  void prepare_standby(const Survey& survey);
  void prepare_restore(Survey survey);
  void ask_for_limits(Duration pause);
  void cancel_purges();
  void hand_over();
  void warn_of_unlogged_gap();
  void answer_inspections();
  void report();
  bool flush();
  void close();

  Runtime& runtime_;
  ActorSystem& actors_;
  TaskId task_;
  std::shared_ptr<CopyGauge> gauge_;
  detail::Address<CoordinatorMessage> coordinator_;
  std::optional<Replica> replica_;

  Role role_ = Role::none;
  /// When to next ask Kafka what the role needs to know. Empty once it has answered.
  std::optional<Instant> prepare_at_;
  /// Counts the questions, so that an answer for an earlier role is dropped.
  std::uint64_t question_ = 0;
  Pace limits_pace_;
  Instant role_since_;
  Throttle trouble_warning_{std::chrono::seconds{10}};
  Restored restored_{};
  bool is_continuing_ = false;

  detail::Address<TaskMessage> task_actor_;
  std::optional<std::uint64_t> unflushed_seal_;
  bool is_urgent_ = false;
  Timestamp stream_time_ = no_time;
  std::vector<Inspect> inspections_;
};

}  // namespace weir::detail

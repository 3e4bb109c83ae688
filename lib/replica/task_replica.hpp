#pragma once

#include "base/pace.hpp"
#include "replica/purge_list.hpp"
#include "replica/replica.hpp"

namespace weir::detail {

/// What Kafka says of one task.
struct TaskSurvey {
  Checkpoint committed;
  LogExtents changelogs;
  /// Only for a restore.
  std::vector<InputFacts> inputs = {};
  /// Why Kafka could not answer, if it could not.
  std::optional<std::string> trouble = {};
};

/// A copy has caught up with all that is committed.
struct Restored {
  TaskStart start;
  Generation generation = 0;
  /// If there are any, they are carried out in the task's place.
  std::vector<RewritePlan> rewrites = {};
};

/// The life of one task's local copy: it stands by, is restored, and takes the task's commits.
class TaskReplica {
 public:
  enum class Question { none, standby_survey, restore_survey, last_commit };

  /// What its actor is to do.
  struct Step {
    /// The answer is given with the number, so that one for an earlier role is dropped.
    Question question = Question::none;
    std::uint64_t question_number = 0;
    std::optional<Restored> restored;
    /// Storage now holds every seal up to this one.
    std::optional<std::uint64_t> durable_seal;
    /// A standby within `acceptable.recovery.lag`.
    bool is_warm = false;
    bool has_more = false;
    Instant alarm = Instant::max();
  };

  TaskReplica(ReplicaEnvironment environment, TaskId task, PurgeList& purge_list,
              SharedCopy& shared);
  TaskReplica(const TaskReplica&) = delete;
  TaskReplica& operator=(const TaskReplica&) = delete;
  ~TaskReplica() { withdraw(); }

  void follow() { take_role(Role::standby); }
  /// Catches up with all that is committed, for a task to start on.
  void promote(Generation generation);
  /// False if that task has ended.
  bool on_committed(Generation generation, const CommitRequest& commit);
  void on_survey(std::uint64_t question, TaskSurvey survey);
  void on_last_commit(std::uint64_t question, const std::optional<Checkpoint>& committed);

  /// Call it after each of the above, when a reader has more, and at the alarm.
  Step step();
  /// False if it must be tried again.
  bool flush();

  [[nodiscard]] std::vector<TopicPartition> places() const { return replica_.places(); }
  [[nodiscard]] std::int64_t position() const { return replica_.position(); }
  /// The summary of each store's KeyFit, among that many partitions.
  [[nodiscard]] std::pair<std::uint64_t, std::int32_t> key_fits();

 private:
  enum class Role { none, standby, restoring, active };

  void take_role(Role role);
  void withdraw();
  void prepare_standby(const TaskSurvey& survey);
  void prepare_restore(TaskSurvey survey);
  void follow_merge(const Checkpoint& committed);
  [[nodiscard]] bool has_disowned_files(const TaskSurvey& survey);
  bool settle_disowned_files(TaskSurvey& survey);
  void check_other_builds(const Checkpoint& committed, const LogExtents& changelogs) const;
  void note_commit(const Checkpoint& checkpoint);
  void warn_of_unlogged_gap();
  void ask_for_last_commit();
  void hand_over();
  void offer_to_queries();
  void alarm_at(Instant time) { step_.alarm = std::min(step_.alarm, time); }
  [[nodiscard]] Instant now() const { return environment_.clocks.steady(); }

  ReplicaEnvironment environment_;
  TaskId task_;
  const Subtopology& part_;
  PurgeList& purge_list_;
  SharedCopy& shared_;
  Replica replica_;
  Step step_;

  Role role_ = Role::none;
  Instant role_since_;
  /// When to next ask Kafka what the role needs to know. Empty once it has answered.
  std::optional<Instant> survey_at_;
  std::uint64_t question_ = 0;
  Pace last_commit_pace_;
  Throttle trouble_warning_{std::chrono::seconds{10}};

  Restored restored_;
  std::optional<std::uint64_t> unflushed_seal_;
  bool is_urgent_ = false;
  Timestamp stream_time_ = no_time;
};

}  // namespace weir::detail

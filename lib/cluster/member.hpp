#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/failure_detector.hpp"
#include "cluster/leader.hpp"

namespace weir::detail::cluster {

/// What a member asks of its process. None of these may call back into the Member.
class MemberEffects : public LeaderEffects {
 public:
  /// Once this returns, no task outside `active` may start.
  virtual void assign(const TaskSet& active, const TaskSet& standby) = 0;
  /// Drop all uncommitted work and get ready to commit as `next`; then call `on_ready`.
  virtual void begin_incarnation(Incarnation next, std::string_view why) = 0;
  /// Drop what has been fetched, and read on from `offset`, or else from the log's start.
  virtual void read_log_again(std::optional<std::int64_t> offset) = 0;
  virtual void halt(const std::string& reason) = 0;
  /// It is about to be fenced for its silence. Only for the log.
  virtual void on_suspect(const Process& process) = 0;

  [[nodiscard]] virtual TaskSet held() const = 0;
  [[nodiscard]] virtual std::map<TaskId, Copy> copies() const = 0;
};

struct MemberSettings {
  Process process;
  Duration session_timeout{10'000};
  LeaderSettings leader = {};
  /// The sub-topologies with a store that has no changelog, and so would be lost in a move.
  std::set<std::int32_t> unlogged = {};
  Tags tags = {};
};

/// One process's part in the protocol of docs/protocol.md. It has no clock and does no I/O.
class Member {
 public:
  Member(MemberSettings settings, Shape shape, MemberEffects& effects);

  /// Starts the first incarnation, or another after the last one's producer has failed.
  void renew(std::string_view why);
  void on_ready(Incarnation incarnation);
  void on_record(const LogRecord& record, std::int64_t offset, Instant now);
  /// The reader's position is no longer in the log.
  void on_log_lost();
  /// The broker has refused a record, perhaps because the log was gone.
  void on_append_refused();
  void on_rebalance(bool is_leader);
  void set_shape(Shape shape) { status_.shape = std::move(shape); }
  void set_presence(Presence presence) { status_.presence = presence; }

  /// Call it after anything has happened, and as time passes. `position` is the next offset to
  /// read.
  void step(std::int64_t position, Instant now);

  /// When `step` must be called at the latest.
  [[nodiscard]] Instant next_step() const { return is_ready_ ? next_report_ : Instant::max(); }

  /// The plan in force, in this topology's numbers. Null while that gives this topology no tasks.
  [[nodiscard]] SharedPlan plan() const { return log_.plan() ? own_plan_ : nullptr; }
  /// Null unless this process is planning.
  [[nodiscard]] Leader* leader() { return leader_ ? &*leader_ : nullptr; }
  [[nodiscard]] const LogView& log() const { return log_; }
  [[nodiscard]] Incarnation incarnation() const { return status_.incarnation; }
  /// Whether the plan in force names this incarnation.
  [[nodiscard]] bool is_placed() const { return status_.epoch != Epoch::none; }
  /// For one that is leaving: whether others have its tasks, or there is nobody to take them.
  [[nodiscard]] bool has_handed_over() const;
  /// For one that is leaving: its tasks that the versions that stay do not have.
  [[nodiscard]] TaskSet retiring_tasks() const;
  /// Until then no leader can have found this process gone from the group.
  [[nodiscard]] Instant lease_end() const { return lease_end_; }
  /// Until then, which may be sooner, no standby can have taken over for its silence either.
  [[nodiscard]] Instant commits_paused_until() const { return commits_paused_until_; }
  [[nodiscard]] Instant owner_until() const;

 private:
  struct SentStatus {
    std::int64_t sequence = 0;
    Instant time;
    /// When others may take the tasks, if this is the last that they hear.
    Instant expiry;
  };

  void on_status(const SharedStatus& status, Instant now);
  void on_plan(const SharedPlan& plan, std::int64_t offset);
  [[nodiscard]] bool is_out_of_touch(Instant now) const;
  void begin_log_check();
  void end_log_check(const LogRecord& record, std::int64_t offset);
  void start_log_again();
  void report(Instant now);
  [[nodiscard]] Duration silence_limit(Instant now) const;
  std::set<Incarnation> find_suspects(Instant now);
  [[nodiscard]] bool has_heir(TaskId task) const;
  [[nodiscard]] bool is_named_under_an_old_id() const;

  MemberSettings settings_;
  MemberEffects& effects_;
  LogView log_;
  SharedPlan own_plan_;
  /// Records before this are in `log_` already.
  std::int64_t next_offset_ = 0;
  std::optional<Instant> last_read_;

  Status status_;
  SharedStatus last_sent_;
  std::deque<SentStatus> unconfirmed_;
  Instant last_report_;
  Instant next_report_;
  Instant lease_end_;
  Instant confirmed_expiry_;

  FailureDetector detector_;
  std::set<Incarnation> suspects_;
  /// The leader may be among the suspects, so this process plans too until the group has noticed.
  Instant deputy_until_;

  std::optional<Leader> leader_;

  /// The reader has gone back to see that the plan in force is still where it was.
  bool is_checking_log_ = false;
  bool is_ready_ = false;
  bool must_report_ = false;
  bool has_heard_itself_ = false;
  Instant commits_paused_until_;
  bool must_back_off_ = false;
  bool has_joined_ = false;
  bool is_elected_ = false;
};

}  // namespace weir::detail::cluster

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cluster/failure_detector.hpp"
#include "cluster/leader.hpp"
#include "cluster/lease.hpp"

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
  /// To the heartbeats' topic. Call `on_pulse_written` once the broker has acknowledged it.
  virtual void send_pulse(const Pulse& pulse) = 0;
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
  /// This many processes read the heartbeats, besides the leader.
  static constexpr std::size_t watchers = 3;

  Member(MemberSettings settings, Shape shape, MemberEffects& effects);

  /// Starts the first incarnation, or another after the last one's producer has failed.
  void renew(std::string_view why);
  void on_ready(Incarnation incarnation);
  void on_record(const LogRecord& record, std::int64_t offset, Instant now);
  /// For a record of the heartbeats' topic.
  void on_heartbeat(const LogRecord& record, Instant now);
  /// That topic is read anew, from its end.
  void on_heartbeats_skipped() { detector_.count_afresh(); }
  void on_pulse_written(std::int64_t sequence, Instant now) {
    lease_.on_pulse_written(sequence, now);
  }
  /// For one that gets no digest that it can use.
  void need_heartbeats_until(Instant time) { needs_heartbeats_until_ = time; }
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
  [[nodiscard]] Instant next_step() const { return next_step_; }

  /// The plan in force, in this topology's numbers. Null while that gives this topology no tasks.
  [[nodiscard]] SharedPlan plan() const { return log_.plan() ? own_plan_ : nullptr; }
  /// Null unless this process is planning.
  [[nodiscard]] Leader* leader() { return leader_ ? &*leader_ : nullptr; }
  [[nodiscard]] const LogView& log() const { return log_; }
  [[nodiscard]] Incarnation incarnation() const { return status_.incarnation; }
  [[nodiscard]] const Shape& shape() const { return status_.shape; }
  /// Whether the plan in force names this incarnation.
  [[nodiscard]] bool is_placed() const { return status_.epoch != Epoch::none; }
  /// For one that is leaving: whether others have its tasks, or there is nobody to take them.
  [[nodiscard]] bool has_handed_over() const;
  /// For one that is leaving: its tasks that the versions that stay do not have.
  [[nodiscard]] TaskSet retiring_tasks() const;
  /// Whether the heartbeats' topic is to be read.
  [[nodiscard]] bool is_watching() const { return is_watching_; }
  [[nodiscard]] const Lease& lease() const { return lease_; }
  [[nodiscard]] Instant commits_paused_until() const { return commits_paused_until_; }

 private:
  void on_status(const SharedStatus& status, Instant now);
  void on_own_record(std::int64_t sequence, Instant now);
  void on_plan(const SharedPlan& plan, std::int64_t offset);
  [[nodiscard]] bool is_out_of_touch(Instant now) const;
  void begin_log_check();
  void end_log_check(const LogRecord& record, std::int64_t offset);
  void start_log_again();
  void report(Instant now);
  void pulse(Instant now);
  [[nodiscard]] bool is_status_known() const;
  [[nodiscard]] bool is_among_watchers() const;
  [[nodiscard]] bool must_watch(Instant now) const;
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
  std::size_t pulses_since_status_ = 0;
  Lease lease_{settings_.session_timeout};
  Instant last_report_;
  Instant next_report_;
  Instant next_step_ = Instant::max();
  Instant last_pulse_;
  Instant next_pulse_ = Instant::max();
  Instant needs_heartbeats_until_;

  FailureDetector detector_;
  std::set<Incarnation> suspects_;
  /// The leader may be among the suspects, so this process plans too until the group has noticed.
  Instant deputy_until_;

  std::optional<Leader> leader_;

  /// The reader has gone back to see that the plan in force is still where it was.
  bool is_checking_log_ = false;
  bool is_ready_ = false;
  bool must_report_ = false;
  /// Someone may lack the last status, so a pulse cannot stand for it.
  bool must_repeat_status_ = false;
  bool is_watching_ = false;
  bool has_heard_itself_ = false;
  Instant commits_paused_until_;
  bool must_back_off_ = false;
  bool has_joined_ = false;
  bool is_elected_ = false;
};

}  // namespace weir::detail::cluster

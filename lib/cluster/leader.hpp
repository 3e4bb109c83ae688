#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cluster/planner.hpp"

namespace weir::detail::cluster {

/// What a leader asks of the world. Each question is answered later, through the Leader, or never.
class LeaderEffects {
 public:
  virtual ~LeaderEffects() = default;
  virtual void append(LogRecord record) = 0;
  virtual void find_log_end(std::int64_t round) = 0;
  virtual void describe_group(std::int64_t round) = 0;
  virtual void fence(Incarnation incarnation) = 0;
  virtual void trim_log(std::int64_t offset) = 0;
  virtual std::int64_t random_id() = 0;
};

struct LeaderSettings {
  PlanningPolicy policy;
  Duration release_timeout{300'000};
  /// How often the plan is written again, so that the log before it can go.
  Duration checkpoint_interval{300'000};
};

/// Writes plans, in rounds: read the log to its end, then describe the group, fence, and append.
/// In that order, whoever is in the log and not in the group has really gone.
class Leader {
 public:
  Leader(std::string own_name, LeaderSettings settings, const LogView& log, LeaderEffects& effects);

  /// Something has happened that may call for another plan.
  void wake() { is_woken_ = true; }
  /// Those that count as gone, although the group still has them.
  void set_suspects(std::set<Incarnation> suspects);
  void on_log_end(std::int64_t round, std::int64_t offset);
  void on_group(std::int64_t round, std::set<std::string> members);
  void on_fenced(Incarnation incarnation);
  /// A question of this round cannot be answered.
  void on_trouble(Instant now);
  /// Call it after each of the above, and as time passes. `position` is the next offset to read.
  void step(std::int64_t position, Instant now);
  /// When a round that waits may begin.
  [[nodiscard]] Instant next_step() const;

 private:
  enum class Phase { resting, finding_end, reading, describing, fencing, appending };

  void enter(Phase phase, Instant now);
  void decide(Instant now);
  [[nodiscard]] std::set<Incarnation> overdue(Instant now);
  void trim(Instant now);

  std::string own_name_;
  LeaderSettings settings_;
  const LogView& log_;
  LeaderEffects& effects_;

  Phase phase_ = Phase::resting;
  Instant phase_since_;
  Instant not_before_;
  bool is_woken_ = true;
  std::int64_t round_ = 0;
  std::optional<std::int64_t> log_end_;
  std::optional<std::set<std::string>> group_;
  /// The plan that was in force before the group was described.
  Epoch base_epoch_ = {};
  std::set<Incarnation> suspects_;
  std::set<Incarnation> fencing_;
  std::set<Incarnation> fenced_;
  std::map<std::pair<TaskId, Epoch>, Instant> releasing_since_;

  std::optional<std::int64_t> checkpoint_;
  Instant checkpoint_time_;
};

}  // namespace weir::detail::cluster

#pragma once

#include "cluster/log_view.hpp"

namespace weir::detail::cluster {

/// Finds the processes that have fallen silent, without waiting for the consumer group. Silence
/// counts only while this process's own statuses come back promptly, so that a stalled broker or
/// a stalled observer makes no suspect.
class FailureDetector {
 public:
  static constexpr Duration heartbeat_interval{333};

  void on_own_status(Instant sent, Instant now);
  /// This process has lost its tasks, although it is alive.
  void back_off(Instant now);
  /// How long others are to wait for this process.
  [[nodiscard]] Duration own_limit(Instant now) const;

  /// Those of the plan in force that have been silent past their limits.
  [[nodiscard]] std::set<Incarnation> silent(const LogView& log) const;
  /// When a status would next have to be sent to show one more to be silent. Empty if none of the
  /// plan has a limit.
  [[nodiscard]] std::optional<Instant> next_deadline(const LogView& log, Instant after) const;

 private:
  [[nodiscard]] Duration least_limit(Instant now) const;
  [[nodiscard]] std::map<Incarnation, Instant> deadlines(const LogView& log) const;

  /// Of the last status that has come back.
  Instant sent_;
  Instant heard_;
  Instant counting_from_ = Instant::max();
  Duration raised_limit_{0};
  Instant raised_until_;
};

/// Those of the silent whose stateful tasks are all warm elsewhere. For the others, waiting is
/// cheaper than restoring.
std::set<Incarnation> replaceable(const LogView& log, const std::set<Incarnation>& silent);

}  // namespace weir::detail::cluster

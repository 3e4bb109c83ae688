#pragma once

#include "cluster/log_view.hpp"

namespace weir::detail::cluster {

/// Finds the processes that have fallen silent, without waiting for the consumer group. Silence
/// counts only while this process's own pulses come back promptly, so that a stalled broker or
/// a stalled observer makes no suspect.
class FailureDetector {
 public:
  static constexpr Duration pulse_interval{333};

  void on_own_pulse(Instant sent, Instant now);
  /// Pulses may have been missed.
  void count_afresh() { counting_from_ = Instant::max(); }
  /// How long a record has taken to come back through the coordination log.
  void on_round_trip(Instant::duration time) { round_trip_ = time; }
  /// This process has lost its tasks, although it is alive.
  void back_off(Instant now);
  /// How long others are to wait for this process.
  [[nodiscard]] Duration own_limit(Instant now) const;

  /// Those of the plan in force that have been silent past their limits.
  [[nodiscard]] std::set<Incarnation> silent(const LogView& log) const;
  /// When a pulse would next have to be sent to show one more to be silent.
  [[nodiscard]] Instant next_deadline(const LogView& log, Instant after) const;

 private:
  [[nodiscard]] Duration least_limit(Instant now) const;
  [[nodiscard]] std::map<Incarnation, Instant> deadlines(const LogView& log) const;

  Instant::duration round_trip_{};
  /// Of the last pulse that has come back.
  Instant sent_;
  Instant heard_;
  Instant counting_from_ = Instant::max();
  Duration raised_limit_{0};
  Instant raised_until_;
};

/// Whether any process has named a silence that it is allowed.
bool is_any_watched(const LogView& log);

/// Those of the silent whose stateful tasks are all warm elsewhere. For the others, waiting is
/// cheaper than restoring.
std::set<Incarnation> replaceable(const LogView& log, const std::set<Incarnation>& silent);

}  // namespace weir::detail::cluster

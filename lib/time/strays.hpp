#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "time/committed_times.hpp"

// Time never goes back, so one record from a wrong clock must not be allowed to move it.

namespace weir::detail {

/// Tells a stray's rows apart in a topic that the topology reads back.
inline constexpr std::string_view stray_header = "__weir.stray";

enum class Credit {
  believed,
  /// It raises no clock, but waits for its turn like any other.
  doubted,
  /// It raises no clock, and waits for nothing.
  stray,
};

/// Judges the leaps in one partition's time.
class LeapJudge {
 public:
  /// How many of the next records have a say.
  static constexpr std::size_t witnesses = 32;

  /// A smaller step than `margin` is no leap.
  explicit LeapJudge(Duration margin) : margin_{margin} {}

  /// Call it for each record. `reached` is the partition's time so far.
  bool is_leap(Timestamp time, Timestamp reached) {
    if (reached == no_time || time - reached > margin_) [[unlikely]]
      return true;
    ahead_in_a_row_ = 0;
    return false;
  }
  /// `next` has the times of the records that follow, or `no_time` for one that has none.
  Credit judge(Timestamp time, Timestamp reached, const std::deque<Timestamp>& next,
               std::optional<Timestamp> wall);

 private:
  Duration margin_;
  std::size_t ahead_in_a_row_ = 0;
  Timestamp ahead_since_;
};

/// The times of the strays that a task has had, and that are still in its future. Totals and joins
/// pass such a time on with later records too.
struct StraySpan {
  [[nodiscard]] bool contains(Timestamp time) const { return time <= last && time >= first; }
  void add(Timestamp time) {
    first = last == no_time ? time : std::min(first, time);
    last = std::max(last, time);
  }
  void add(const CommittedTimes& times);
  void write_to(CommittedTimes& times) const;
  void on_reached(Timestamp time) {
    if (time >= last) last = no_time;
    if (time >= first) first = last;
  }

  Timestamp first = no_time;
  Timestamp last = no_time;
};

}  // namespace weir::detail

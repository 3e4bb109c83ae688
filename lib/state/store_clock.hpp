#pragma once

#include <algorithm>

#include "state/store_environment.hpp"

namespace weir::detail {

/// How far time has gone for a store whose entries expire.
class StoreClock {
 public:
  StoreClock(const StoreEnvironment& environment, std::int64_t highest_written, Timestamp expiry)
      : highest{highest_written}, environment_{environment}, expiry_{expiry} {}

  /// Call it once stream time is known, with the floor of the last commit.
  void resume(Timestamp floor) {
    floor_ = floor;
    // Windows that no commit covers must not move the clock.
    highest = std::min(highest, millis(std::max(expiry_, environment_.stream_time)));
  }
  /// The lowest watermark among the processors that use the store.
  void set_watermark(Timestamp watermark) { watermark_ = watermark; }
  void on_time_written(std::int64_t time) {
    if (!environment_.has_doubted_times ||
        timestamp(time) <= std::max(environment_.stream_time, watermark_))
      highest = std::max(highest, time);
  }
  /// For when nothing is due: what has expired by now has done so for good.
  void raise_expiry() {
    const Timestamp reached = std::max(environment_.stream_time, timestamp(highest));
    expiry_ = std::max(expiry_, std::min(reached, expiry_now()));
  }

  /// How far it has gone for good.
  [[nodiscard]] Timestamp expiry() const { return expiry_; }
  /// How far it may go in the present call.
  [[nodiscard]] Timestamp expiry_now() const {
    if (environment_.is_expiry_deferred) return expiry_;
    // With nothing to wait for, windows that start beyond stream time move the clock too.
    const bool waits =
        watermark_ < environment_.stream_time || environment_.has_rows_past_stream_time;
    return waits ? std::max(expiry_, watermark_) : Timestamp::max();
  }
  /// The time by which windows and versions expire: in this call, and for good.
  [[nodiscard]] std::int64_t now() const { return std::min(highest, millis(expiry_now())); }
  [[nodiscard]] std::int64_t settled() const { return std::min(highest, millis(expiry_)); }
  /// All before this had expired at the task's start.
  [[nodiscard]] Timestamp floor() const { return floor_; }

  /// The highest window start, session end or version time that was written.
  std::int64_t highest;

 private:
  const StoreEnvironment& environment_;
  Timestamp watermark_ = Timestamp::max();
  Timestamp expiry_;
  Timestamp floor_ = no_time;
};

}  // namespace weir::detail

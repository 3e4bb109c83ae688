#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "weir/context.hpp"

namespace weir::detail {

/// When the watermark leaps, a step forwards about this many rows in one call, so that commits can
/// come between.
inline constexpr std::size_t rows_a_call = 4096;

/// Records may be dated at the end of time, so sums must not wrap.
constexpr Timestamp plus(Timestamp time, Duration span) {
  return time > Timestamp::max() - span ? Timestamp::max() : time + span;
}

/// A time that only grows, and is saved with each commit.
class SavedTime {
 public:
  void init(Context& context, const std::string& name) { millis_ = &context.saved(name); }
  [[nodiscard]] Timestamp get() const { return Timestamp{Duration{*millis_}}; }
  void raise(Timestamp time) { *millis_ = std::max(*millis_, time.time_since_epoch().count()); }

 private:
  std::int64_t* millis_ = nullptr;
};

/// The time that a stock processor goes by. As in Kafka Streams that is the highest that it has
/// seen itself, but it is never past the watermark. It survives restarts, and moves on under
/// `idle.advance.ms`.
class OwnTime {
 public:
  /// Forwards what time has made due. False if it has stopped at `rows_a_call`.
  using CatchUp = std::function<bool()>;

  /// `catch_up` is for a step that holds rows back, and runs when time moves with no record. If
  /// another step waits for those rows, this one goes by the watermark alone: otherwise a quiet
  /// task would hold it for good.
  void init(Context& context, CatchUp catch_up = {});
  /// Catches up at the start, since a commit may have come between two calls that did.
  void resume();

  /// Call it first for each record. The step then catches up by itself.
  void raise(Timestamp time) {
    seen_.raise(time);
    watermark_ = context_->watermark();
    if (!has_alarm_ && catch_up_ && seen_.get() > watermark_) set_alarm(watermark_ + Duration{1});
  }

  [[nodiscard]] Timestamp get() const {
    return is_awaited_ ? watermark_ : std::min(seen_.get(), watermark_);
  }

 private:
  void on_time();

  void set_alarm(Timestamp time);

  Context* context_ = nullptr;
  CatchUp catch_up_;
  SavedTime seen_;
  Timestamp watermark_ = no_time;
  Schedule alarm_;
  bool has_alarm_ = false;
  bool is_awaited_ = false;
};

}  // namespace weir::detail

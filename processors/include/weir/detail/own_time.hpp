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

/// The time that a stock processor goes by. For one that keeps rows back, that is the watermark.
/// For any other it is the highest that it has seen itself, as in Kafka Streams, but never past the
/// watermark. It survives restarts, and moves on under `idle.advance.ms`.
class OwnTime {
 public:
  /// Forwards what time has made due. False if it has stopped at `rows_a_call`.
  using CatchUp = std::function<bool()>;

  /// `catch_up` is for a step that keeps rows back, and runs when time moves with no record.
  void init(Context& context, CatchUp catch_up = {});

  /// Call it first for each record. The step then catches up by itself.
  void raise(Timestamp time) {
    watermark_ = context_->watermark();
    // A record from a wrong clock has raised neither.
    seen_.raise(std::min(time, std::max(context_->stream_time(), watermark_)));
  }

  [[nodiscard]] Timestamp watermark() const { return watermark_; }
  [[nodiscard]] Timestamp get() const {
    return catch_up_ ? watermark_ : std::min(seen_.get(), watermark_);
  }

 private:
  void on_time();

  Context* context_ = nullptr;
  CatchUp catch_up_;
  SavedTime seen_;
  Timestamp watermark_ = no_time;
  Schedule alarm_;
};

}  // namespace weir::detail

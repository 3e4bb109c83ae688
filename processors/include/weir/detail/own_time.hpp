#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include "weir/context.hpp"

namespace weir::detail {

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

/// The highest time that one processor has seen. As in Kafka Streams, that decides what is late,
/// not the task's time. Unlike there, it survives restarts, and moves on under `idle.advance.ms`.
class OwnTime : public SavedTime {
 public:
  void init(Context& context, std::function<void()> after_idle) {
    SavedTime::init(context, std::string{context.name()} + ":time");
    context.on_idle([this, &context, after_idle = std::move(after_idle)] {
      raise(context.stream_time());
      after_idle();
    });
  }
};

}  // namespace weir::detail

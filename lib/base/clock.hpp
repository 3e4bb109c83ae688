#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

#include "weir/time.hpp"

namespace weir::detail {

using Instant = std::chrono::steady_clock::time_point;

inline Instant steady_now() { return std::chrono::steady_clock::now(); }

inline Timestamp system_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

constexpr std::int64_t millis(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp timestamp(std::int64_t millis) { return Timestamp{Duration{millis}}; }

/// Records may be dated at the end of time, so sums must not wrap.
constexpr Timestamp saturating_add(Timestamp time, Duration duration) {
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(millis(time), duration.count(), &sum)) return timestamp(sum);
  return duration.count() > 0 ? Timestamp::max() : Timestamp::min();
}

}  // namespace weir::detail

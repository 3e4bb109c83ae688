#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "weir/time.hpp"

namespace weir::detail {

/// Clocks that are this close count as right.
inline constexpr Duration clock_leeway = std::chrono::seconds{5};

using Instant = std::chrono::steady_clock::time_point;

// These four are the library's only sources of time and chance. host.cpp takes them from the
// machine; the simulation is linked with its own.
Instant steady_now();
Timestamp system_now();
void sleep_for(Duration pause);
/// Positive. It differs between processes that are started at once.
std::int64_t random_id();

/// How a pure part reads the time, so that a test can set it.
struct Clocks {
  std::function<Instant()> steady = steady_now;
  std::function<Timestamp()> wall = system_now;
};

constexpr std::int64_t millis(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp timestamp(std::int64_t millis) { return Timestamp{Duration{millis}}; }

/// Records may be dated at the end of time, so sums must not wrap.
constexpr Timestamp saturating_add(Timestamp time, Duration duration) {
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(millis(time), duration.count(), &sum)) return timestamp(sum);
  return duration.count() > 0 ? Timestamp::max() : Timestamp::min();
}

}  // namespace weir::detail

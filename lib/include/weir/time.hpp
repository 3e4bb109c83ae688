#pragma once

#include <chrono>

namespace weir {

/// Kafka counts time in milliseconds, so Weir does too.
using Duration = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Duration>;

/// The stream time of a task that has seen no record yet.
inline constexpr Timestamp no_time{Duration{-1}};

enum class Clock {
  stream,  ///< The highest record time that the task has seen.
  wall,    ///< The system clock, or the manual one of a TestDriver.
};

/// What a punctuator is told.
struct Tick {
  Timestamp time;  ///< The clock's reading, which may be past the time that was due.
  Clock clock;
};

/// A span of event time. A time window excludes its end; a session includes it.
struct Window {
  Timestamp start;
  Timestamp end;

  friend auto operator<=>(const Window&, const Window&) = default;
};

/// A key within one window.
template <class Key>
struct Windowed {
  Key key;
  Window window;

  friend auto operator<=>(const Windowed&, const Windowed&) = default;
};

}  // namespace weir

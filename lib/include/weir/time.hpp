#pragma once

#include <chrono>
#include <optional>

namespace weir {

/// Kafka counts time in milliseconds, so Weir does too.
using Duration = std::chrono::milliseconds;
/// A moment in UTC, counted from 1970.
using Timestamp = std::chrono::sys_time<Duration>;

/// The stream time of a task that has seen no record yet.
inline constexpr Timestamp no_time{Duration{-1}};

/// What a schedule or a timer goes by.
enum class Clock {
  stream,     ///< The highest record time that the task has seen.
  wall,       ///< The system clock, or the manual one of a TestDriver.
  watermark,  ///< The time that all inputs of the processor have reached, across repartitions.
};

/// What a punctuator is told.
struct Tick {
  Timestamp time;  ///< The clock's reading, which may be past the time that was due.
  Clock clock;     ///< The clock that the schedule goes by.
};

/// A span of event time. A time window excludes its end; a session includes it.
struct Window {
  Timestamp start;  ///< The first moment of the window.
  Timestamp end;    ///< The end, which is not before the start.

  friend auto operator<=>(const Window&, const Window&) = default;
};

/// A key within one window.
template <class Key>
struct Windowed {
  Key key;        ///< The key of the window's records.
  Window window;  ///< The window that the records fall in.

  friend auto operator<=>(const Windowed&, const Windowed&) = default;
};

/// A stored value and its time, which is that of the call that wrote it unless one was given.
template <class Value>
struct Stamped {
  Value value;     ///< A copy of the value.
  Timestamp time;  ///< The entry's time.

  friend bool operator==(const Stamped&, const Stamped&) = default;
};

/// What a write to a versioned store has become.
enum class Version {
  /// It is now the key's latest version.
  latest,
  earlier,  ///< It was stored, but the key has a later version.
  expired,  ///< It is older than the history, and was dropped.
};

/// The optional second argument of the function given to a store's `update`.
struct Update {
  std::optional<Timestamp> previous_time;  ///< Empty if the entry is new.
  Timestamp time;                          ///< The entry's new time, which the function may change.
};

}  // namespace weir

#pragma once

#include <concepts>
#include <vector>

#include "weir/calendar.hpp"
#include "weir/time.hpp"

// The kinds of window. Each must name its grace, if only as 0s.

namespace weir {

/// Tumbling or hopping windows that start `offset` later. Their `offset_by` makes these.
struct Shifted {
  Duration size;     ///< The length of each window.
  Duration advance;  ///< The time from one window's start to the next.
  /// How long after its end a window still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
  Duration offset{0};  ///< The time from 0 to the start of a window.
};

/// Windows that follow each other from time 0. A window includes its start and excludes its end.
struct Tumbling {
  /// Gives these windows with each start moved `offset` later.
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, size, grace, offset}; }

  Duration size;  ///< The length of each window.
  /// How long after its end a window still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
};

/// Windows that overlap: one starts at each multiple of `advance`. A window includes its start and
/// excludes its end. The size may be at most 100,000 times the advance.
struct Hopping {
  /// Gives these windows with each start moved `offset` later.
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, advance, grace, offset}; }

  Duration size;     ///< The length of each window.
  Duration advance;  ///< The step between starts: above 0, at most the size.
  /// How long after its end a window still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
};

/// A window for each set of records that are at most `size` apart. Both ends are included.
struct Sliding {
  Duration size;  ///< The greatest distance between two records of a window.
  /// How long after its end a window still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
};

/// A window for each run of records that are at most `gap` apart. A session that a record extends
/// or merges is erased from the result, and the longer one takes its place. A session that
/// `Emit::on_close` has forwarded is never merged into a later one.
struct Sessions {
  Duration gap;  ///< The longest pause within a session.
  /// How long after the gap a session still takes records. It must be named.
  Duration grace = detail::unnamed_grace;
};

/// A kind of window of your own, or a Calendar. `windows_of` gives all windows that hold a time,
/// ends excluded. No window may be longer than `longest`, or lie within another. A record that is
/// in no window is dropped.
///
/// To write or read such windows as keys, give `serde::windowed` the kind in place of a size, so
/// that it can tell each window's end.
template <class Kind>
concept WindowKind = std::copyable<Kind> && requires(const Kind& kind, Timestamp time) {
  { kind.windows_of(time) } -> std::convertible_to<std::vector<Window>>;
  { kind.longest() } -> std::convertible_to<Duration>;
  { kind.grace } -> std::convertible_to<Duration>;
};

/// The window of a join of two streams. A left record at `t` meets the right ones from `t - before`
/// to `t + after`, both included. The grace must be named, if only as 0s.
struct JoinWindow {
  Duration before;  ///< How much earlier a right record may be.
  Duration after;   ///< How much later a right record may be.
  /// How long after the window a record may still come. It must be named.
  Duration grace = detail::unnamed_grace;
};

}  // namespace weir

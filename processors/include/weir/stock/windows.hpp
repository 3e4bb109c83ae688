#pragma once

#include <concepts>
#include <vector>

#include "weir/calendar.hpp"
#include "weir/time.hpp"

// The kinds of window. `grace` is how long after its end a window still takes records. It
// must be named, if only as 0s.

namespace weir {

/// Tumbling or hopping windows that start `offset` later.
struct Shifted {
  Duration size;                   ///< Of each window.
  Duration advance;                ///< Between the starts of two.
  Duration grace = unnamed_grace;  ///< How long after its end a window still takes records.
  Duration offset{0};              ///< From time 0 to the start of one.
};

/// Windows that follow each other from time 0.
struct Tumbling {
  /// The same windows, starting that much later.
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, size, grace, offset}; }

  Duration size;                   ///< Of each window.
  Duration grace = unnamed_grace;  ///< How long after its end a window still takes records.
};

/// Windows that overlap: one starts at each multiple of `advance`.
struct Hopping {
  /// The same windows, starting that much later.
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, advance, grace, offset}; }

  Duration size;                   ///< Of each window.
  Duration advance;                ///< Above 0, and at most the size.
  Duration grace = unnamed_grace;  ///< How long after its end a window still takes records.
};

/// A window for each set of records that are at most `size` apart. Both ends are included.
struct Sliding {
  Duration size;                   ///< The greatest distance between two records of a window.
  Duration grace = unnamed_grace;  ///< How long after its end a window still takes records.
};

/// A window for each run of records that are at most `gap` apart.
struct Sessions {
  Duration gap;                    ///< The longest pause within a session.
  Duration grace = unnamed_grace;  ///< How long after the gap a session still takes records.
};

/// A kind of your own, or a Calendar. `windows_of` gives all windows that hold a time, ends
/// excluded, and none may be longer than `longest`. Of two windows, the one that starts later ends
/// no earlier.
template <class Kind>
concept WindowKind = std::copyable<Kind> && requires(const Kind& kind, Timestamp time) {
  { kind.windows_of(time) } -> std::convertible_to<std::vector<Window>>;
  { kind.longest() } -> std::convertible_to<Duration>;
  { kind.grace } -> std::convertible_to<Duration>;
};

/// A left record at `t` meets the right ones from `t - before` to `t + after`.
struct JoinWindow {
  Duration before;                 ///< How much earlier a right record may be.
  Duration after;                  ///< How much later it may be.
  Duration grace = unnamed_grace;  ///< How long after that a record may still come.
};

}  // namespace weir

#pragma once

#include <concepts>
#include <vector>

#include "weir/calendar.hpp"
#include "weir/time.hpp"

// The kinds of window. `grace` is how long after its end a window still takes records.

namespace weir {

/// Tumbling or hopping windows that start `offset` later.
struct Shifted {
  Duration size;
  Duration advance;
  Duration grace{0};
  Duration offset{0};
};

/// Windows that follow each other from time 0.
struct Tumbling {
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, size, grace, offset}; }

  Duration size;
  Duration grace{0};
};

/// Windows that overlap: one starts at each multiple of `advance`.
struct Hopping {
  [[nodiscard]] Shifted offset_by(Duration offset) const { return {size, advance, grace, offset}; }

  Duration size;
  Duration advance;
  Duration grace{0};
};

/// A window for each set of records that are at most `size` apart. Both ends are included.
struct Sliding {
  Duration size;
  Duration grace{0};
};

/// A window for each run of records that are at most `gap` apart.
struct Sessions {
  Duration gap;
  Duration grace{0};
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
  Duration before;
  Duration after;
  Duration grace{0};
};

}  // namespace weir

#pragma once

#include "weir/time.hpp"

// The kinds of window. `grace` is how long after its end a window still takes records.

namespace weir {

/// Windows that follow each other from time 0.
struct Tumbling {
  Duration size;
  Duration grace{0};
};

/// Windows that overlap: one starts at each multiple of `advance`.
struct Hopping {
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

/// A left record at `t` meets the right ones from `t - before` to `t + after`.
struct JoinWindow {
  Duration before;
  Duration after;
  Duration grace{0};
};

}  // namespace weir

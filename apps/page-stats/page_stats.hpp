#pragma once

#include <chrono>

#include "weir/topology.hpp"

namespace page_stats {

enum class Emit { each_update, on_close, periodically };

struct Options {
  weir::Duration size = std::chrono::minutes{5};
  weir::Duration advance = std::chrono::minutes{1};
  weir::Duration grace = std::chrono::hours{24};
  weir::Duration utc_offset{0};
  Emit emit = Emit::periodically;
  weir::Duration emit_interval = std::chrono::seconds{1};
  /// The repartition carries each page's subtotal once a commit, and not each view.
  bool sends_subtotals = false;
};

/// Views and distinct users per page and hopping window. Throws UsageError.
weir::Topology build(const Options& options);

}  // namespace page_stats

#pragma once

#include <optional>

#include "weir/stock/aggregate.hpp"
#include "weir/stock/windows.hpp"
#include "weir/topology.hpp"

namespace weir {

/// Write this with designated initializers: it may grow at the end.
struct AggregateOptions {
  Emit emit = Emit::each_update;  ///< When a total is forwarded.
  /// Keep windows for longer than they take records, to read them later.
  std::optional<Duration> retention = {};
  StoreOptions store = {};  ///< For the store that holds the totals.
};

}  // namespace weir

#pragma once

#include <optional>

#include "weir/stock/aggregate.hpp"
#include "weir/stock/windows.hpp"
#include "weir/topology.hpp"

namespace weir {

/// The last argument of every aggregation. Write this with designated initializers: it may grow at
/// the end.
struct AggregateOptions {
  Emit emit = Emit::each_update;  ///< When a total is forwarded.
  /// How long windows stay in the store, where you can still read them after they have closed. By
  /// default they are kept only while the aggregation needs them. A shorter retention is refused,
  /// as is any without windows.
  std::optional<Duration> retention = {};
  StoreOptions store = {};  ///< The options of the store that holds the totals.
};

}  // namespace weir

#pragma once

// How an Aggregator is applied, and what an Emit tells the topology.

#include <concepts>

#include "weir/detail/nulls.hpp"
#include "weir/stock/aggregator.hpp"
#include "weir/wiring.hpp"

namespace weir::detail {

template <>
inline bool delays_rows(const Emit& argument) {
  return argument != Emit::each_update;
}

/// Leaves `initial` empty only for a reduce.
template <class Key, class Value, class Total>
Aggregator<Key, Value, Total> with_initial(Aggregator<Key, Value, Total> aggregator) {
  if (!aggregator.initial && !std::same_as<Bare<Value>, Total>) aggregator.initial = Total{};
  return aggregator;
}

template <class Key, class Value, class Total>
void fold(const Aggregator<Key, Value, Total>& aggregator, Total& total, bool is_new,
          const Key& key, const Value& value) {
  if (is_new && aggregator.initial) {
    total = *aggregator.initial;
  } else if (is_new) {
    if constexpr (std::same_as<Bare<Value>, Total>) {
      total = *unless_null(value);
      return;
    }
    total = Total{};
  }
  aggregator.add(total, key, value);
}

}  // namespace weir::detail

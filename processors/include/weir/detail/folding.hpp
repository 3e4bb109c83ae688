#pragma once

// What the aggregations of streams and of tables share.

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>

#include "weir/detail/fluent_support.hpp"
#include "weir/stock/aggregator.hpp"

namespace weir::detail {

template <class Group, class Value>
Aggregator<Group, Value, std::int64_t> counter() {
  return {.initial = 0,
          .add = [](std::int64_t& count, const Group&, const Value&) { ++count; },
          .subtract = [](std::int64_t& count, const Group&, const Value&) { --count; },
          .merge = [](std::int64_t& count, std::int64_t more) { count += more; }};
}

template <class Group, class Value, class Total>
void check_aggregator(const std::string& name, const Aggregator<Group, Value, Total>& aggregator) {
  require(static_cast<bool>(aggregator.add), name, "the aggregator needs `add`");
}

/// A function of `reduce`, as an Aggregator's `add` or `subtract`.
template <class Total, class Group, class Value, class Function>
auto ignoring_key(Function function) {
  return [function = std::move(function)](Total& total, const Group&, const Value& value) mutable {
    if constexpr (std::same_as<Total, Value>) {
      detail::apply_change(function, total, value);
    } else {
      detail::apply_change(function, total, *value);
    }
  };
}

template <class Function, class Value>
constexpr bool check_reducer() {
  constexpr bool fits = CanChange<Function, Value, const Value>;
  static_assert(fits,
                "weir: reduce takes void(Value& total, const Value&), or Value(Value total, const "
                "Value&) that returns the new total");
  return fits;
}

}  // namespace weir::detail

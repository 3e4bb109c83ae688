#pragma once

#include <optional>

#include "weir/detail/checked_function.hpp"
#include "weir/errors.hpp"

namespace weir {

/// When an aggregation forwards its results.
enum class Emit {
  /// Forwards every change of a total.
  each_update,
  /// Forwards each changed row's last value at the commit, as Kafka Streams' cache does. That is
  /// much cheaper for busy keys. These rows carry no headers.
  at_commit,
  /// Forwards each window once, when event time has passed its end and its grace. These rows carry
  /// no headers. It is refused without windows.
  on_close,
};

/// How values fold into a total. Write this with designated initializers: it may grow at the end.
///
/// The total is each function's first argument. A function that takes it as `Total&`, `auto&` or
/// `auto&&` must change it in place, and its result is ignored. One that takes it by value or as
/// `const&` must return the new total. Each member can be called with the signature shown.
template <class Key, class Value, class Total>
struct Aggregator {
  /// The total before the first value. Without one, a total starts as `Total{}`. But a total of the
  /// values' own type then starts as the first value, and null values are dropped, as in a reduce.
  std::optional<Total> initial = {};
  /// Adds a value to the total: `void(Total&, const Key&, const Value&)`.
  detail::Checked<detail::AddRule<Total, Key, Value>> add = {};
  /// Takes out a row of a regrouped table that has changed or left:
  /// `void(Total&, const Key&, const Value&)`.
  detail::Checked<detail::AddRule<Total, Key, Value>> subtract = {};
  /// Adds another total to this one: `void(Total&, const Total&)`. Sessions and subtotals need it.
  detail::Checked<detail::MergeRule<Total>> merge = {};
  /// Says whether to erase a total after a change: `bool(const Total&)`. It stands for returning
  /// null in Java, and is refused with windows.
  detail::Checked<detail::EraseRule<Total>> erase_if = {};
};

}  // namespace weir

#include "weir/detail/aggregator_impl.hpp"

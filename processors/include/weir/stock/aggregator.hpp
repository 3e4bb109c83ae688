#pragma once

#include <optional>

#include "weir/detail/checked_function.hpp"
#include "weir/errors.hpp"

namespace weir {

/// When an aggregation forwards its results.
enum class Emit {
  each_update,
  /// Each changed row's last value, as Kafka Streams' cache does. These carry no headers.
  at_commit,
  /// Each window once, when it can no longer change.
  on_close,
};

/// How values fold into a total. A function that takes `Total&` changes it in place; any other
/// returns the new total. Each can be called with the signature shown. Write this with
/// designated initializers: it may grow at the end.
template <class Key, class Value, class Total>
struct Aggregator {
  /// Without one, a total starts as `Total{}`. But one of the values' own type starts as the first
  /// value, and null values are dropped: a reduce.
  std::optional<Total> initial = {};
  /// `void(Total&, const Key&, const Value&)`.
  detail::Checked<detail::AddRule<Total, Key, Value>> add = {};
  /// As `add`. For a regrouped table: takes out a row that has changed or left.
  detail::Checked<detail::AddRule<Total, Key, Value>> subtract = {};
  /// `void(Total&, const Total&)`. For sessions: takes in one that a record has joined to this one.
  detail::Checked<detail::MergeRule<Total>> merge = {};
  /// `bool(const Total&)`. Without windows: erases a total, where Java's would return null.
  detail::Checked<detail::EraseRule<Total>> erase_if = {};
};

}  // namespace weir

#include "weir/detail/aggregator_impl.hpp"

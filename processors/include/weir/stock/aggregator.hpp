#pragma once

#include <concepts>
#include <functional>
#include <optional>

#include "weir/detail/nulls.hpp"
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

/// How values fold into a total, which the functions change in place. Write this with designated
/// initializers: it may grow at the end.
template <class Key, class Value, class Total>
struct Aggregator {
  /// Without one, the first value is the total, and null values are dropped: a reduce.
  std::optional<Total> initial = {};
  std::function<void(Total&, const Key&, const Value&)> add = {};
  /// For a regrouped table: takes out a row that has changed or left.
  std::function<void(Total&, const Key&, const Value&)> subtract = {};
  /// For sessions: takes in a session that a record has joined to this one.
  std::function<void(Total&, const Total&)> merge = {};
  /// Without windows: erases a total, where a Java aggregator would return null.
  std::function<bool(const Total&)> erase_if = {};
};

namespace detail {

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
    throw Error{"an aggregator whose total is not of the values' type needs an initial value"};
  }
  aggregator.add(total, key, value);
}

}  // namespace detail
}  // namespace weir

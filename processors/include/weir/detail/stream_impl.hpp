#pragma once

// The steps of a Stream that keep no state.

#include <array>
#include <cstdio>
#include <ranges>
#include <string>
#include <utility>

#include "weir/detail/own.hpp"
#include "weir/fluent/stream.hpp"

namespace weir {

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::with_key_serde(const SerdeLike auto& serde) const {
  check_key_serde(serde);
  Stream copy = *this;
  copy.key_ = detail::bare_serde(serde);
  return copy;
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::with_value_serde(const SerdeLike auto& serde) const {
  Stream copy = *this;
  copy.value_ = detail::bare_serde(serde);
  return copy;
}

template <class Key, class Value>
template <class Function>
Stream<Key, Value> Stream<Key, Value>::filter(Function test) const {
  return like(split(as_test(std::move(test))).output());
}

template <class Key, class Value>
template <class Function>
Stream<Key, Value> Stream<Key, Value>::filter_not(Function test) const {
  return branch(std::move(test))[1];
}

template <class Key, class Value>
template <class... More, class First>
std::array<Stream<Key, Value>, sizeof...(More) + 2> Stream<Key, Value>::branch(First first,
                                                                               More... more) const {
  Stream rest = *this;
  const auto take = [&rest](Test test) {
    const auto node = rest.split(std::move(test));
    rest.flow_ = node.output(&stock::Filter<Key, Value>::rest);
    return rest.like(node.output());
  };
  return {take(as_test(std::move(first))), take(as_test(std::move(more)))..., rest};
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::map(Function function) const {
  constexpr bool fits = detail::MapsToPair<Function, Key, Value>;
  static_assert(fits,
                "weir: map takes std::pair<NewKey, NewValue>(const Key&, const Value&) const");
  if constexpr (fits) {
    return flat_map([function = std::move(function)](const Key& key, const Value& value) {
      return std::array{function(key, value)};
    });
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::flat_map(Function function) const {
  constexpr bool fits = detail::MapsToPairs<Function, Key, Value>;
  static_assert(fits,
                "weir: flat_map takes Range(const Key&, const Value&) const, for a range of "
                "std::pair<NewKey, NewValue>");
  if constexpr (fits) {
    using Pair = std::ranges::range_value_t<ResultOf<Function>>;
    return with_new_keys<std::decay_t<typename Pair::first_type>, typename Pair::second_type>(
        "map",
        [function = std::move(function)](const Key& key, const Value& value, const auto& out) {
          for (const auto& pair : function(key, value)) out.forward(pair.first, pair.second);
        });
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::map_values(Function function) const {
  constexpr bool fits = detail::Maps<Function, Key, Value>;
  static_assert(fits, "weir: map_values takes NewValue(const Key&, const Value&) const");
  if constexpr (fits) {
    return flat_map_values([function = std::move(function)](const Key& key, const Value& value) {
      return std::array<ResultOf<Function>, 1>{function(key, value)};
    });
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::flat_map_values(Function function) const {
  constexpr bool fits = detail::MapsToRange<Function, Key, Value>;
  static_assert(fits,
                "weir: flat_map_values takes Range(const Key&, const Value&) const, for a range "
                "of new values");
  if constexpr (fits) {
    return keeping_key(transform<Key, std::ranges::range_value_t<ResultOf<Function>>>(
        "map-values",
        [function = std::move(function)](const Key& key, const Value& value, const auto& out) {
          for (const auto& each : function(key, value)) out.forward(key, each);
        }));
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::select_key(Function function) const {
  constexpr bool fits = detail::Maps<Function, Key, Value>;
  static_assert(fits, "weir: select_key takes NewKey(const Key&, const Value&) const");
  if constexpr (fits) {
    auto result = with_new_keys<ResultOf<Function>, Value>(
        "select-key",
        [function = std::move(function)](const Key& key, const Value& value, const auto& out) {
          out.forward(function(key, value), value);
        });
    result.value_ = value_;
    return result;
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <class Function>
Stream<Key, Value> Stream<Key, Value>::peek(Function function) const {
  constexpr bool fits = detail::Takes<Function, Key, Value>;
  static_assert(fits, "weir: peek and for_each take void(const Key&, const Value&) const");
  if constexpr (fits) {
    const auto look = [function = std::move(function)](const Key& key, const Value& value,
                                                       const auto& out) {
      function(key, value);
      out.forward(key, value);
    };
    return like(transform<Key, Value>("peek", look).flow_);
  } else {
    return *this;
  }
}

template <class Key, class Value>
template <class Function>
void Stream<Key, Value>::for_each(Function function) const {
  topology_->discard(peek(std::move(function)).flow_);
}

template <class Key, class Value>
void Stream<Key, Value>::print(const std::string& label) const {
  for_each([label, keys = Serde{key_serde(label)}, values = Serde{value_serde(label)}](
               const Key& key, const Value& value) {
    const std::string line =
        "[" + label + "]: " + keys.to_text(key) + ", " + values.to_text(value) + "\n";
    static_cast<void>(std::fputs(line.c_str(), stdout));
  });
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::merge(const Stream& other) const {
  Stream both = like(topology_->merge(flow_, other.flow_));
  both.is_rekeyed_ = is_rekeyed_ || other.is_rekeyed_;
  return both;
}

template <class Key, class Value>
template <class P, class... Arguments>
auto Stream<Key, Value>::process(std::string name, Arguments... arguments) const {
  const Flow<Key, Value> input = in_order_for<P>(name, arguments...);
  [[maybe_unused]] const auto node =
      topology_->processor<P>(std::move(name), input, std::move(arguments)...);
  if (is_rekeyed_) detail::Access::inner(*topology_)->mark_new_key();
  if constexpr (requires { &P::out; }) return rekeyed(node.output());
}

template <class Key, class Value>
template <class P, class... Arguments>
auto Stream<Key, Value>::process_values(std::string name, Arguments... arguments) const {
  return keeping_key(process<P>(std::move(name), std::move(arguments)...));
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::mark_as_partitioned() const {
  return partitioned(topology_->mark_as_partitioned(flow_));
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::repartition(
    const std::string& name, const RepartitionOptions<Key, Value>& options) const {
  return partitioned(
      topology_->repartition(name, flow_, key_serde(name), value_serde(name), options));
}

template <class Key, class Value>
Grouped<Key, Value, Unit> Stream<Key, Value>::group_by_key() const {
  return detail::Own::make<Grouped<Key, Value, Unit>>(*this, Unit{});
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::group_by(Function function) const {
  constexpr bool fits = detail::Maps<Function, Key, Value>;
  static_assert(fits, "weir: group_by takes Group(const Key&, const Value&) const");
  if constexpr (fits) {
    return select_key(std::move(function)).group_by_key();
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
void Stream<Key, Value>::to(const std::string& topic, const SerdeLike auto& key,
                            const SerdeLike auto& value) const {
  check_key_serde(key);
  detail::sink_by_inner_key(*topology_, topic, flow_, key, value);
}

template <class Key, class Value>
auto Stream<Key, Value>::key_serde(const std::string& name) const {
  return detail::serde_for<Key>(detail::need(key_, "key", name));
}

template <class Key, class Value>
auto Stream<Key, Value>::value_serde(const std::string& name) const {
  return detail::serde_for<Value>(detail::need(value_, "value", name));
}

template <class Key, class Value>
void Stream<Key, Value>::check_key_serde(const auto& serde) const {
  if (const auto* own = key_.get())
    detail::check_window_serde(detail::form_of(*own), detail::form_of(serde));
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::like(Flow<Key, Value> flow) const {
  Stream copy = *this;
  copy.flow_ = std::move(flow);
  return copy;
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::partitioned(Flow<Key, Value> flow) const {
  Stream copy = like(std::move(flow));
  copy.is_rekeyed_ = false;
  return copy;
}

template <class Key, class Value>
template <class NewKey, class NewValue>
Stream<NewKey, NewValue> Stream<Key, Value>::rekeyed(Flow<NewKey, NewValue> flow) const {
  Stream<NewKey, NewValue> result{*topology_, std::move(flow)};
  result.is_rekeyed_ = true;
  return result;
}

template <class Key, class Value>
template <class NewValue>
Stream<Key, NewValue> Stream<Key, Value>::keeping_key(Stream<Key, NewValue> result) const {
  result.key_ = key_;
  result.is_rekeyed_ = is_rekeyed_;
  return result;
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::placed(const std::string& name) const {
  Stream copy = *this;
  if (std::exchange(copy.is_rekeyed_, false)) {
    detail::repartition_by_key(*topology_, name, detail::codec_of(key_serde(name)),
                               detail::codec_of(value_serde(name)),
                               detail::Access::inner(copy.flow_));
  }
  return copy;
}

template <class Key, class Value>
template <class Function>
auto Stream<Key, Value>::as_test(Function function) -> Test {
  constexpr bool fits = std::is_convertible_v<Function, Test>;
  static_assert(fits, "weir: filter, filter_not and branch take bool(const Key&, const Value&)");
  if constexpr (fits) return function;
  return {};
}

template <class Key, class Value>
Node<stock::Filter<Key, Value>> Stream<Key, Value>::split(Test test) const {
  return topology_->processor<stock::Filter<Key, Value>>(topology_->unused_name("filter"), flow_,
                                                         std::move(test));
}

template <class Key, class Value>
template <class NewKey, class NewValue>
Stream<NewKey, NewValue> Stream<Key, Value>::transform(
    std::string_view kind,
    typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const {
  return process<stock::Transform<Key, Value, NewKey, NewValue>>(topology_->unused_name(kind),
                                                                 std::move(function));
}

template <class Key, class Value>
template <class NewKey, class NewValue>
Stream<NewKey, NewValue> Stream<Key, Value>::with_new_keys(
    std::string_view kind,
    typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const {
  auto result = transform<NewKey, NewValue>(kind, std::move(function));
  detail::Access::inner(*topology_)->mark_key_change();
  return result;
}

}  // namespace weir

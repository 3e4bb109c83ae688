#pragma once

// The steps of a Stream that have a store, except for its joins.

#include <optional>
#include <string>
#include <utility>

#include "weir/detail/own.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/fluent/stream.hpp"
#include "weir/stock/in_time_order.hpp"
#include "weir/stock/table.hpp"

namespace weir {

template <class Key, class Value>
template <class Function>
Stream<Key, Value> Stream<Key, Value>::deduplicate(const std::string& name, Duration within,
                                                   Function id) const {
  constexpr bool fits = std::is_convertible_v<Function, Identify>;
  static_assert(fits, "weir: deduplicate takes an id std::string(const Key&, const Value&)");
  if constexpr (fits) {
    return first_of_each(name, within, Identify(std::move(id)));
  } else {
    return *this;
  }
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::in_time_order(const std::string& name,
                                                     Duration delay) const {
  detail::check_spans(name, {delay});
  const Stream input = placed(name);
  return input.like(input.sorted(name, delay));
}

template <class Key, class Value>
template <class Result, class Function>
auto Stream<Key, Value>::call(const std::string& name, Function function,
                              const CallOptions& options) const {
  using Call = stock::Call<Key, Value, Result>;
  constexpr bool fits = std::is_convertible_v<Function, typename Call::Function>;
  static_assert(fits, "weir: call takes void(const Key&, const Value&, const Reply<Result>&)");
  if constexpr (fits) {
    detail::check_call_options(name, options);
    const Serde<Value> value{value_serde(name)};
    const Stream input = placed(name);
    return input.template process_values<Call>(
        name,
        detail::buffer_of(*topology_, name, value,
                          input.by_key(name, {.partition_key = detail::key_of_pending_call})),
        Serde<Key>{key_serde(name)}, value, typename Call::Function{std::move(function)}, options);
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
auto Stream<Key, Value>::to_table(const std::string& name, StoreOptions options) const
    -> Table<BareKey, BareValue> {
  const auto rows =
      topology_->key_value_store(name, detail::need(key_, "key", name),
                                 detail::need(value_, "value", name), std::move(options));
  const auto node =
      topology_->processor<stock::ToTable<Key, Value>>(name, placed(name).flow_, rows);
  return detail::Own::make<Table<BareKey, BareValue>>(*topology_, node, key_, value_, rows);
}

template <class Key, class Value>
auto Stream<Key, Value>::to_versioned_table(const std::string& name, Duration history,
                                            StoreOptions options) const
    -> Table<BareKey, BareValue> {
  const auto rows =
      topology_->versioned_store(name, detail::need(key_, "key", name),
                                 detail::need(value_, "value", name), history, std::move(options));
  const auto node = topology_->processor<stock::ToVersionedTable<Key, Value>>(
      name, placed(name).flow_, rows, history);
  auto table = detail::Own::make<Table<BareKey, BareValue>>(
      *topology_, node, key_, value_, detail::store_as<KeyValueStore<BareKey, BareValue>>(rows));
  table.history_ = history;
  return table;
}

template <class Key, class Value>
Flow<Key, Value> Stream<Key, Value>::sorted(const std::string& name,
                                            std::optional<Duration> delay) const {
  const Serde<Value> value{value_serde(name)};
  const auto buffer =
      detail::buffer_of(*topology_, name, value, by_key(name, detail::record_queue_options()));
  return topology_
      ->processor<stock::InTimeOrder<Key, Value>>(name, flow_, buffer, Serde<Key>{key_serde(name)},
                                                  value, delay)
      .output();
}

template <class Key, class Value>
template <class P, class... Arguments>
Flow<Key, Value> Stream<Key, Value>::in_order_for(
    const std::string& name, [[maybe_unused]] const Arguments&... arguments) const {
  constexpr bool is_declared = requires { requires P::goes_by_watermark; };
  constexpr bool takes_any_order = requires { requires P::takes_any_order; };
  if constexpr ((is_declared || ... || detail::is_timer_store<Arguments>) && !takes_any_order &&
                std::default_initializable<Key> && std::default_initializable<Value>) {
    const detail::Graph& graph = *detail::Access::inner(*topology_);
    if ((is_declared || ... || detail::is_on_watermark(graph, arguments)) &&
        graph.reorderer_of(detail::Access::inner(flow_).outlets) != nullptr)
      return sorted(name + "-in-order", std::nullopt);
  }
  return flow_;
}

template <class Key, class Value>
StoreOptions Stream<Key, Value>::by_key(const std::string& name, StoreOptions options) const {
  return detail::by_input_key(*topology_, flow_, detail::need(key_, "key", name),
                              std::move(options));
}

template <class Key, class Value>
Stream<Key, Value> Stream<Key, Value>::first_of_each(const std::string& name, Duration within,
                                                     const Identify& id) const {
  const Stream input = placed(name);
  const auto seen = topology_->key_value_store(
      name, serde::string, serde::boolean,
      input.by_key(name, {.time_to_live = within, .partition_key = detail::deduplicated_key}));
  return input.like(topology_
                        ->processor<stock::Deduplicate<Key, Value>>(name, input.flow_, seen,
                                                                    Serde<Key>{key_serde(name)}, id)
                        .output());
}

}  // namespace weir

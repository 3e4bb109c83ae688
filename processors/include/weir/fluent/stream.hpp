#pragma once

#include <array>
#include <cstdio>
#include <ranges>
#include <string>
#include <utility>

#include "weir/detail/fluent_support.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/stock/call.hpp"
#include "weir/stock/deduplicate.hpp"
#include "weir/stock/in_time_order.hpp"
#include "weir/stock/stateless.hpp"
#include "weir/stock/table.hpp"

namespace weir {

template <class Key, class Value, class Windows>
class Grouped;
template <class Key, class Total, class Windows>
class Cogrouped;
/// What `global_table` gives.
template <class Key, class Value>
using GlobalTable = Store<ReadOnlyStore<Key, Value>>;

/// A flow, with what is needed to repartition or store it. Each call adds nodes to the topology,
/// which must stay where it is meanwhile. Each task gets its own copy of a function.
///
/// A `name` is that of the step's store and, if a key has changed before it, its repartition.
template <class Key, class Value>
class Stream {
  using BareKey = detail::Bare<Key>;
  using BareValue = detail::Bare<Value>;
  using JoinKind = stock::JoinKind;
  using Test = typename stock::Filter<Key, Value>::Test;
  using Identify = typename stock::Deduplicate<Key, Value>::Identify;
  template <class Function>
  using ResultOf = detail::ResultOf<Function, Key, Value>;

 public:
  /// Takes the flow to be partitioned by its key.
  Stream(Topology& topology, Flow<Key, Value> flow)
      : topology_{&topology}, flow_{std::move(flow)} {}

  /// To wire a processor or a sink by hand.
  [[nodiscard]] const Flow<Key, Value>& flow() const { return flow_; }

  /// A source's serdes are kept until the key or value is mapped, and built-in types have their
  /// own. A value with `fields()` is JSON. For any other, say which before a step that stores or
  /// repartitions it.
  [[nodiscard]] Stream with_key_serde(const SerdeLike auto& serde) const {
    check_key_serde(serde);
    Stream copy = *this;
    copy.key_ = detail::bare_serde(serde);
    return copy;
  }
  /// As `with_key_serde`.
  [[nodiscard]] Stream with_value_serde(const SerdeLike auto& serde) const {
    Stream copy = *this;
    copy.value_ = detail::bare_serde(serde);
    return copy;
  }

  // Each of these functions takes the key and the value.

  /// The records that pass the test.
  template <class Function = Test>
  [[nodiscard]] Stream filter(Function test) const {
    return like(split(as_test(std::move(test))).output());
  }
  /// The records that fail the test.
  template <class Function = Test>
  [[nodiscard]] Stream filter_not(Function test) const {
    return branch(std::move(test))[1];
  }

  /// A stream for each test, of the records that pass it first, and a last one for the rest.
  template <class... More, class First = Test>
  [[nodiscard]] std::array<Stream, sizeof...(More) + 2> branch(First first, More... more) const {
    Stream rest = *this;
    const auto take = [&rest](Test test) {
      const auto node = rest.split(std::move(test));
      rest.flow_ = node.output(&stock::Filter<Key, Value>::rest);
      return rest.like(node.output());
    };
    return {take(as_test(std::move(first))), take(as_test(std::move(more)))..., rest};
  }

  /// The function returns a pair.
  template <class Function>
  [[nodiscard]] auto map(Function function) const {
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

  /// The function returns a range of pairs.
  template <class Function>
  [[nodiscard]] auto flat_map(Function function) const {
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

  /// The function returns the new value. The key stays, so no repartition follows.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const {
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

  /// The function returns a range.
  template <class Function>
  [[nodiscard]] auto flat_map_values(Function function) const {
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

  /// The function returns the new key. A later step that has a store repartitions first.
  template <class Function>
  [[nodiscard]] auto select_key(Function function) const {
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

  /// Shows each record to the function, and passes it on. After a failure it may be shown again.
  template <class Function>
  [[nodiscard]] Stream peek(Function function) const {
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

  /// As `peek`, and the chain ends.
  template <class Function>
  void for_each(Function function) const {
    topology_->discard(peek(std::move(function)).flow_);
  }

  /// Writes "[label]: key, value" to standard output.
  void print(const std::string& label) const {
    for_each([label, keys = Serde{key_serde(label)}, values = Serde{value_serde(label)}](
                 const Key& key, const Value& value) {
      const std::string line =
          "[" + label + "]: " + keys.to_text(key) + ", " + values.to_text(value) + "\n";
      static_cast<void>(std::fputs(line.c_str(), stdout));
    });
  }

  /// The records of both, each side's in their order.
  [[nodiscard]] Stream merge(const Stream& other) const {
    Stream both = like(topology_->merge(flow_, other.flow_));
    both.is_rekeyed_ = is_rekeyed_ || other.is_rekeyed_;
    return both;
  }

  /// Adds a processor of your own, as `Topology::processor` does, and goes on from its `out`. It is
  /// taken to change keys. If it has a store and the key has changed before it, `repartition`
  /// first, or it is refused. One with no `out`, such as a sink, ends the chain.
  template <class P, class... Arguments>
  auto process(std::string name, Arguments... arguments) const {
    const Flow<Key, Value> input = in_order_for<P>(name, arguments...);
    [[maybe_unused]] const auto node =
        topology_->processor<P>(std::move(name), input, std::move(arguments)...);
    if (is_rekeyed_) detail::Access::inner(*topology_)->mark_new_key();
    if constexpr (requires { &P::out; }) return rekeyed(node.output());
  }

  /// As `process`, for a processor that leaves keys as they are.
  template <class P, class... Arguments>
  [[nodiscard]] auto process_values(std::string name, Arguments... arguments) const {
    return keeping_key(process<P>(std::move(name), std::move(arguments)...));
  }

  /// Says that equal keys already share a task, although a step may have changed them. No
  /// repartition is then added, and Weir does not check where the keys lie.
  [[nodiscard]] Stream mark_as_partitioned() const {
    return partitioned(topology_->mark_as_partitioned(flow_));
  }

  /// Sends the records through an internal topic, so that equal keys meet in one task.
  [[nodiscard]] Stream repartition(const std::string& name,
                                   const RepartitionOptions<Key, Value>& options = {}) const {
    return partitioned(
        topology_->repartition(name, flow_, key_serde(name), value_serde(name), options));
  }

  /// Drops a record if one with its key and id came within that much event time. `id` takes the
  /// key and the value; without it, the key alone counts.
  template <class Function = Identify>
  [[nodiscard]] Stream deduplicate(const std::string& name, Duration within,
                                   Function id = {}) const {
    constexpr bool fits = std::is_convertible_v<Function, Identify>;
    static_assert(fits, "weir: deduplicate takes an id std::string(const Key&, const Value&)");
    if constexpr (fits) {
      return first_of_each(name, within, Identify(std::move(id)));
    } else {
      return *this;
    }
  }

  /// Each task's records in order of time, once the watermark is `delay` past them. One that is
  /// further behind than that is late.
  [[nodiscard]] Stream in_time_order(const std::string& name, Duration delay) const {
    detail::check_spans(name, {delay});
    const Stream input = placed(name);
    return input.like(input.sorted(name, delay));
  }

  /// Asks another service about each record, and holds no thread meanwhile. The function takes the
  /// key, the value and a `Reply<Result>`; see `stock::Call`.
  template <class Result, class Function>
  [[nodiscard]] auto call(const std::string& name, Function function,
                          const CallOptions& options = {}) const {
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
          Serde<Key>{key_serde(name)}, value, typename Call::Function{std::move(function)},
          options);
    } else {
      return detail::Refused{};
    }
  }

  /// Begins an aggregation.
  [[nodiscard]] Grouped<Key, Value, Unit> group_by_key() const {
    return detail::Own::make<Grouped<Key, Value, Unit>>(*this, Unit{});
  }
  /// As `select_key` and then `group_by_key`.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const {
    constexpr bool fits = detail::Maps<Function, Key, Value>;
    static_assert(fits, "weir: group_by takes Group(const Key&, const Value&) const");
    if constexpr (fits) {
      return select_key(std::move(function)).group_by_key();
    } else {
      return detail::Refused{};
    }
  }

  /// Each key's latest value, in the store `name`, which the options are for. A null value erases.
  Table<BareKey, BareValue> to_table(const std::string& name, StoreOptions options = {}) const {
    const auto rows =
        topology_->key_value_store(name, detail::need(key_, "key", name),
                                   detail::need(value_, "value", name), std::move(options));
    const auto node =
        topology_->processor<stock::ToTable<Key, Value>>(name, placed(name).flow_, rows);
    return detail::Own::make<Table<BareKey, BareValue>>(*topology_, node, key_, value_, rows);
  }

  /// As `to_table`, and it keeps each key's values of the last `history`. A stream that joins it
  /// meets the row of each record's own time.
  Table<BareKey, BareValue> to_versioned_table(const std::string& name, Duration history,
                                               StoreOptions options = {}) const {
    const auto rows = topology_->versioned_store(name, detail::need(key_, "key", name),
                                                 detail::need(value_, "value", name), history,
                                                 std::move(options));
    const auto node = topology_->processor<stock::ToVersionedTable<Key, Value>>(
        name, placed(name).flow_, rows, history);
    auto table = detail::Own::make<Table<BareKey, BareValue>>(
        *topology_, node, key_, value_, detail::store_as<KeyValueStore<BareKey, BareValue>>(rows));
    table.history_ = history;
    return table;
  }

  // A joiner takes the two values. A side that may have no match comes as a pointer.

  /// With another stream, within a window.
  template <class Right, class Function>
  [[nodiscard]] auto join(const std::string& name, const Stream<Key, Right>& right,
                          JoinWindow window, Function joiner) const {
    return join_stream<JoinKind::inner>(name, right, window, std::move(joiner));
  }
  /// As `join`. A left record with no match comes once its window has closed.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Stream<Key, Right>& right,
                               JoinWindow window, Function joiner) const {
    return join_stream<JoinKind::left>(name, right, window, std::move(joiner));
  }
  /// As `left_join`, for the records of both sides.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const std::string& name, const Stream<Key, Right>& right,
                                JoinWindow window, Function joiner) const {
    return join_stream<JoinKind::outer>(name, right, window, std::move(joiner));
  }

  /// With the row that has the record's key.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table,
                          Function joiner) const {
    return placed(name).template join_table<JoinKind::inner>(name, table, std::move(joiner));
  }
  /// As `join`, and a record with no row is joined with null.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Function joiner) const {
    return placed(name).template join_table<JoinKind::left>(name, table, std::move(joiner));
  }

  /// As above, but each record waits until event time is `grace` past it, so its row may come
  /// later.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table, Duration grace,
                          Function joiner) const {
    return placed(name).template join_later<JoinKind::inner>(name, table, grace, std::move(joiner));
  }
  /// As `join` with a grace, and a record with no row is joined with null.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Duration grace, Function joiner) const {
    return placed(name).template join_later<JoinKind::left>(name, table, grace, std::move(joiner));
  }

  /// As `join`, but a record that finds no row is stored until there is one, however long that
  /// takes. A result is dated with the later of the two.
  template <class Row, class Function>
  [[nodiscard]] auto join_when_present(const std::string& name, const Table<BareKey, Row>& table,
                                       Function joiner) const {
    return placed(name).join_waiting(name, table, std::move(joiner));
  }

  /// With the row whose key `key_of` makes from the record's key and value. It may give none.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                          Function joiner) const {
    return look_up<JoinKind::inner, RowKey, Row>(topology_->unused_name("join"), table, joiner,
                                                 key_of);
  }
  /// As `join`, and a record with no row is joined with null.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto left_join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                               Function joiner) const {
    return look_up<JoinKind::left, RowKey, Row>(topology_->unused_name("left-join"), table, joiner,
                                                key_of);
  }

  /// Writes to a topic. For a partitioner or a topic per record, give `flow()` to `Topology::sink`.
  void to(const std::string& topic, const SerdeLike auto& key, const SerdeLike auto& value) const {
    check_key_serde(key);
    detail::sink_by_inner_key(*topology_, topic, flow_, key, value);
  }

 private:
  template <class, class>
  friend class Stream;
  template <class, class>
  friend class Table;
  template <class, class, class>
  friend class Grouped;
  template <class, class, class>
  friend class Cogrouped;

  [[nodiscard]] auto key_serde(const std::string& name) const {
    return detail::serde_for<Key>(detail::need(key_, "key", name));
  }
  [[nodiscard]] auto value_serde(const std::string& name) const {
    return detail::serde_for<Value>(detail::need(value_, "value", name));
  }

  void check_key_serde(const auto& serde) const {
    if (const auto* own = key_.get())
      detail::check_window_serde(detail::form_of(*own), detail::form_of(serde));
  }

  [[nodiscard]] Flow<Key, Value> sorted(const std::string& name,
                                        std::optional<Duration> delay) const {
    const Serde<Value> value{value_serde(name)};
    const auto buffer =
        detail::buffer_of(*topology_, name, value, by_key(name, detail::record_queue_options()));
    return topology_
        ->processor<stock::InTimeOrder<Key, Value>>(name, flow_, buffer,
                                                    Serde<Key>{key_serde(name)}, value, delay)
        .output();
  }
  /// A task orders its inputs, but rows that it has kept back on the way need a store of their own.
  template <class P, class... Arguments>
  [[nodiscard]] Flow<Key, Value> in_order_for(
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

  [[nodiscard]] Stream like(Flow<Key, Value> flow) const {
    Stream copy = *this;
    copy.flow_ = std::move(flow);
    return copy;
  }
  [[nodiscard]] Stream partitioned(Flow<Key, Value> flow) const {
    Stream copy = like(std::move(flow));
    copy.is_rekeyed_ = false;
    return copy;
  }
  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> rekeyed(Flow<NewKey, NewValue> flow) const {
    Stream<NewKey, NewValue> result{*topology_, std::move(flow)};
    result.is_rekeyed_ = true;
    return result;
  }
  template <class NewValue>
  [[nodiscard]] Stream<Key, NewValue> keeping_key(Stream<Key, NewValue> result) const {
    result.key_ = key_;
    result.is_rekeyed_ = is_rekeyed_;
    return result;
  }
  /// Repartitioned, if the key has changed.
  [[nodiscard]] Stream placed(const std::string& name) const {
    Stream copy = *this;
    if (std::exchange(copy.is_rekeyed_, false)) {
      detail::repartition_by_key(*topology_, name, detail::codec_of(key_serde(name)),
                                 detail::codec_of(value_serde(name)),
                                 detail::Access::inner(copy.flow_));
    }
    return copy;
  }

  [[nodiscard]] StoreOptions by_key(const std::string& name, StoreOptions options) const {
    return detail::by_input_key(*topology_, flow_, detail::need(key_, "key", name),
                                std::move(options));
  }

  template <class Function>
  [[nodiscard]] static Test as_test(Function function) {
    constexpr bool fits = std::is_convertible_v<Function, Test>;
    static_assert(fits, "weir: filter, filter_not and branch take bool(const Key&, const Value&)");
    if constexpr (fits) return function;
    return {};
  }

  [[nodiscard]] Stream first_of_each(const std::string& name, Duration within,
                                     const Identify& id) const {
    const Stream input = placed(name);
    const auto seen = topology_->key_value_store(
        name, serde::string, serde::boolean,
        input.by_key(name, {.time_to_live = within, .partition_key = detail::deduplicated_key}));
    return input.like(topology_
                          ->processor<stock::Deduplicate<Key, Value>>(
                              name, input.flow_, seen, Serde<Key>{key_serde(name)}, id)
                          .output());
  }

  [[nodiscard]] auto split(Test test) const {
    return topology_->processor<stock::Filter<Key, Value>>(topology_->unused_name("filter"), flow_,
                                                           std::move(test));
  }

  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> transform(
      std::string_view kind,
      typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const {
    return process<stock::Transform<Key, Value, NewKey, NewValue>>(topology_->unused_name(kind),
                                                                   std::move(function));
  }

  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> with_new_keys(
      std::string_view kind,
      typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const {
    auto result = transform<NewKey, NewValue>(kind, std::move(function));
    detail::Access::inner(*topology_)->mark_key_change();
    return result;
  }

  // These are in detail/stream_joins.hpp.
  template <JoinKind Kind, class Row, class Function>
  [[nodiscard]] auto join_table(const std::string& name, const Table<BareKey, Row>& table,
                                Function joiner) const;
  template <JoinKind Kind, class Row, class Function>
  [[nodiscard]] auto join_later(const std::string& name, const Table<BareKey, Row>& table,
                                Duration grace, Function function) const;
  template <JoinKind Kind, class RowKey, class Row, class Handle, class Function, class... KeyOf>
  [[nodiscard]] auto look_up(const std::string& name, const Store<Handle>& rows, Function function,
                             KeyOf... key_of) const;
  template <JoinKind Kind, class RightValue, class Function>
  [[nodiscard]] auto join_stream(const std::string& name, const Stream<Key, RightValue>& other,
                                 JoinWindow window, Function function) const;
  template <JoinKind Kind, class RightValue, class Function>
  [[nodiscard]] auto add_join(const std::string& name, const Stream<Key, RightValue>& other,
                              JoinWindow window, Function function) const;
  template <class Row, class Function>
  [[nodiscard]] auto join_waiting(const std::string& name, const Table<BareKey, Row>& table,
                                  Function function) const;

  Topology* topology_;
  Flow<Key, Value> flow_;
  detail::MaybeSerde<BareKey> key_ = detail::usual_serde<BareKey>();
  detail::MaybeSerde<BareValue> value_ = detail::usual_serde<BareValue>();
  bool is_rekeyed_ = false;
};

}  // namespace weir

#include "weir/detail/stream_joins.hpp"

#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/detail/fluent_support.hpp"
#include "weir/stock/call.hpp"
#include "weir/stock/deduplicate.hpp"
#include "weir/stock/stateless.hpp"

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
  [[nodiscard]] Stream with_key_serde(const SerdeLike auto& serde) const;

  /// As `with_key_serde`.
  [[nodiscard]] Stream with_value_serde(const SerdeLike auto& serde) const;

  // Each of these functions takes the key and the value.

  /// The records that pass the test.
  template <class Function = Test>
  [[nodiscard]] Stream filter(Function test) const;

  /// The records that fail the test.
  template <class Function = Test>
  [[nodiscard]] Stream filter_not(Function test) const;

  /// A stream for each test, of the records that pass it first, and a last one for the rest.
  template <class... More, class First = Test>
  [[nodiscard]] std::array<Stream, sizeof...(More) + 2> branch(First first, More... more) const;

  /// The function returns a pair.
  template <class Function>
  [[nodiscard]] auto map(Function function) const;

  /// The function returns a range of pairs.
  template <class Function>
  [[nodiscard]] auto flat_map(Function function) const;

  /// The function returns the new value. The key stays, so no repartition follows.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const;

  /// The function returns a range.
  template <class Function>
  [[nodiscard]] auto flat_map_values(Function function) const;

  /// The function returns the new key. A later step that has a store repartitions first.
  template <class Function>
  [[nodiscard]] auto select_key(Function function) const;

  /// Shows each record to the function, and passes it on. After a failure it may be shown again.
  template <class Function>
  [[nodiscard]] Stream peek(Function function) const;

  /// As `peek`, and the chain ends.
  template <class Function>
  void for_each(Function function) const;

  /// Writes "[label]: key, value" to standard output.
  void print(const std::string& label) const;

  /// The records of both, each side's in their order.
  [[nodiscard]] Stream merge(const Stream& other) const;

  /// Adds a processor of your own, as `Topology::processor` does, and goes on from its `out`. It is
  /// taken to change keys. If it has a store and the key has changed before it, `repartition`
  /// first, or it is refused. One with no `out`, such as a sink, ends the chain.
  template <class P, class... Arguments>
  auto process(std::string name, Arguments... arguments) const;

  /// As `process`, for a processor that leaves keys as they are.
  template <class P, class... Arguments>
  [[nodiscard]] auto process_values(std::string name, Arguments... arguments) const;

  /// Says that equal keys already share a task, although a step may have changed them. No
  /// repartition is then added, and Weir does not check where the keys lie.
  [[nodiscard]] Stream mark_as_partitioned() const;

  /// Sends the records through an internal topic, so that equal keys meet in one task.
  [[nodiscard]] Stream repartition(const std::string& name,
                                   const RepartitionOptions<Key, Value>& options = {}) const;

  /// Drops a record if one with its key and id came within that much event time. `id` takes the
  /// key and the value; without it, the key alone counts.
  template <class Function = Identify>
  [[nodiscard]] Stream deduplicate(const std::string& name, Duration within,
                                   Function id = {}) const;

  /// Each task's records in order of time, once the watermark is `delay` past them. One that is
  /// further behind than that is late.
  [[nodiscard]] Stream in_time_order(const std::string& name, Duration delay) const;

  /// Asks another service about each record, and holds no thread meanwhile. The function takes the
  /// key, the value and a `Reply<Result>`; see `stock::Call`.
  template <class Result, class Function>
  [[nodiscard]] auto call(const std::string& name, Function function,
                          const CallOptions& options = {}) const;

  /// Begins an aggregation.
  [[nodiscard]] Grouped<Key, Value, Unit> group_by_key() const;

  /// As `select_key` and then `group_by_key`.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const;

  /// Each key's latest value, in the store `name`, which the options are for. A null value erases.
  Table<BareKey, BareValue> to_table(const std::string& name, StoreOptions options = {}) const;

  /// As `to_table`, and it keeps each key's values of the last `history`. A stream that joins it
  /// meets the row of each record's own time.
  Table<BareKey, BareValue> to_versioned_table(const std::string& name, Duration history,
                                               StoreOptions options = {}) const;

  // A joiner takes the two values. A side that may have no match comes as a pointer.

  /// With another stream, within a window.
  template <class Right, class Function>
  [[nodiscard]] auto join(const std::string& name, const Stream<Key, Right>& right,
                          JoinWindow window, Function joiner) const;

  /// As `join`. A left record with no match comes once its window has closed.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Stream<Key, Right>& right,
                               JoinWindow window, Function joiner) const;

  /// As `left_join`, for the records of both sides.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const std::string& name, const Stream<Key, Right>& right,
                                JoinWindow window, Function joiner) const;

  /// With the row that has the record's key.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table,
                          Function joiner) const;

  /// As `join`, and a record with no row is joined with null.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Function joiner) const;

  /// As above, but each record waits until event time is `grace` past it, so its row may come
  /// later.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table, Duration grace,
                          Function joiner) const;

  /// As `join` with a grace, and a record with no row is joined with null.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Duration grace, Function joiner) const;

  /// As `join`, but a record that finds no row is stored until there is one, however long that
  /// takes. A result is dated with the later of the two.
  template <class Row, class Function>
  [[nodiscard]] auto join_when_present(const std::string& name, const Table<BareKey, Row>& table,
                                       Function joiner) const;

  /// With the row whose key `key_of` makes from the record's key and value. It may give none.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                          Function joiner) const;

  /// As `join`, and a record with no row is joined with null.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto left_join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                               Function joiner) const;

  /// Writes to a topic. For a partitioner or a topic per record, give `flow()` to `Topology::sink`.
  void to(const std::string& topic, const SerdeLike auto& key, const SerdeLike auto& value) const;

 private:
  template <class, class>
  friend class Stream;
  template <class, class>
  friend class Table;
  template <class, class, class>
  friend class Grouped;
  template <class, class, class>
  friend class Cogrouped;

  [[nodiscard]] auto key_serde(const std::string& name) const;
  [[nodiscard]] auto value_serde(const std::string& name) const;

  void check_key_serde(const auto& serde) const;

  [[nodiscard]] Flow<Key, Value> sorted(const std::string& name,
                                        std::optional<Duration> delay) const;
  /// A task orders its inputs, but rows that it has kept back on the way need a store of their own.
  template <class P, class... Arguments>
  [[nodiscard]] Flow<Key, Value> in_order_for(const std::string& name,
                                              const Arguments&... arguments) const;

  [[nodiscard]] Stream like(Flow<Key, Value> flow) const;
  [[nodiscard]] Stream partitioned(Flow<Key, Value> flow) const;
  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> rekeyed(Flow<NewKey, NewValue> flow) const;
  template <class NewValue>
  [[nodiscard]] Stream<Key, NewValue> keeping_key(Stream<Key, NewValue> result) const;
  /// Repartitioned, if the key has changed.
  [[nodiscard]] Stream placed(const std::string& name) const;

  [[nodiscard]] StoreOptions by_key(const std::string& name, StoreOptions options) const;

  template <class Function>
  [[nodiscard]] static Test as_test(Function function);

  [[nodiscard]] Stream first_of_each(const std::string& name, Duration within,
                                     const Identify& id) const;

  [[nodiscard]] Node<stock::Filter<Key, Value>> split(Test test) const;

  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> transform(
      std::string_view kind,
      typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const;

  template <class NewKey, class NewValue>
  [[nodiscard]] Stream<NewKey, NewValue> with_new_keys(
      std::string_view kind,
      typename stock::Transform<Key, Value, NewKey, NewValue>::Function function) const;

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

#include "weir/detail/stream_impl.hpp"
#include "weir/detail/stream_joins.hpp"
#include "weir/detail/stream_stores.hpp"

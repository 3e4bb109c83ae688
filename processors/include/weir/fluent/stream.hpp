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
/// A table that every process holds in full. `global_table` makes one.
template <class Key, class Value>
using GlobalTable = Store<ReadOnlyStore<Key, Value>>;

/// A flow of records, with what is needed to repartition or store them. Each call adds nodes to the
/// topology, which must stay where it is meanwhile. Each task gets its own copy of a function. A
/// null key or value is an empty `std::optional`.
///
/// A step that keeps state takes a `name`, after which its stores are named. If the key has changed
/// before it, the step first adds a repartition of that name. Nothing that is stored is named by
/// its position, so adding a step disturbs no state. A record that a step finds late goes where
/// `late.record.action` says, by default to the topic `<application.id>-late`.
///
/// A source's serdes are kept until the key or value is mapped. Built-in types have their own
/// serdes, and a value with `fields()` is JSON. For any other type, call `with_key_serde` or
/// `with_value_serde` before a step that stores or repartitions it, or that step throws UsageError.
///
/// A joiner takes the left and the right value. A side that may have no match comes as a pointer.
/// Both sides of a join by key must have each key in the same partition. If Weir finds one that
/// lies elsewhere, the task fails with "partitioned differently"; then `repartition` the stream of
/// that topic.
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
  /// Begins a chain with any flow, which is taken to be partitioned by its key.
  Stream(Topology& topology, Flow<Key, Value> flow)
      : topology_{&topology}, flow_{std::move(flow)} {}

  /// Gives the flow, to which you can wire a processor or a sink by hand.
  [[nodiscard]] const Flow<Key, Value>& flow() const { return flow_; }

  /// Sets the serde with which later steps store or repartition the keys.
  [[nodiscard]] Stream with_key_serde(const SerdeLike auto& serde) const;

  /// Sets the serde with which later steps store or repartition the values.
  [[nodiscard]] Stream with_value_serde(const SerdeLike auto& serde) const;

  /// Keeps the records for which `test(key, value)` is true.
  template <class Function = Test>
  [[nodiscard]] Stream filter(Function test) const;

  /// Keeps the records for which `test(key, value)` is false.
  template <class Function = Test>
  [[nodiscard]] Stream filter_not(Function test) const;

  /// Gives a stream for each test, and a last one for the records that pass none. A record goes to
  /// the first stream whose `test(key, value)` is true.
  template <class... More, class First = Test>
  [[nodiscard]] std::array<Stream, sizeof...(More) + 2> branch(First first, More... more) const;

  /// Replaces each record with the `std::pair` of a key and a value that `function(key, value)`
  /// returns. A later step that has a store repartitions first.
  template <class Function>
  [[nodiscard]] auto map(Function function) const;

  /// Replaces each record with the range of pairs that `function(key, value)` returns. A later step
  /// that has a store repartitions first.
  template <class Function>
  [[nodiscard]] auto flat_map(Function function) const;

  /// Replaces each value with `function(key, value)`. The key stays, so no repartition follows.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const;

  /// Forwards a record for each value in the range that `function(key, value)` returns. The key
  /// stays, so no repartition follows.
  template <class Function>
  [[nodiscard]] auto flat_map_values(Function function) const;

  /// Replaces each key with `function(key, value)`. A later step that has a store repartitions
  /// first.
  template <class Function>
  [[nodiscard]] auto select_key(Function function) const;

  /// Calls `function(key, value)` for each record, and passes the record on. After a failure the
  /// function may see a record again.
  template <class Function>
  [[nodiscard]] Stream peek(Function function) const;

  /// Calls `function(key, value)` for each record, and ends the chain. After a failure the function
  /// may see a record again.
  template <class Function>
  void for_each(Function function) const;

  /// Writes "[label]: key, value" to standard output for each record, and ends the chain.
  void print(const std::string& label) const;

  /// Gives the records of both streams. Each stream's records stay in their order.
  [[nodiscard]] Stream merge(const Stream& other) const;

  /// Adds a processor of your own, as `Topology::processor` does, and goes on from its `out`. A
  /// processor with no `out`, such as a sink, ends the chain.
  ///
  /// The processor is taken to change keys. Its input is not repartitioned: if it has a store and
  /// the key has changed before it, call `repartition` first, or the topology is refused.
  ///
  /// If the processor goes by the watermark, and an earlier step of its task keeps rows back, its
  /// input is sorted in the store `<name>-in-order`. That needs the stream's serdes.
  template <class P, class... Arguments>
  auto process(std::string name, Arguments... arguments) const;

  /// Adds a processor as `process` does, with your promise that it leaves keys as they are. So it
  /// causes no repartition later.
  template <class P, class... Arguments>
  [[nodiscard]] auto process_values(std::string name, Arguments... arguments) const;

  /// Says that equal keys already share a task, although a step may have changed them. No
  /// repartition is then added, and Weir does not check where the keys lie.
  [[nodiscard]] Stream mark_as_partitioned() const;

  /// Sends the records through the topic `<application.id>-<name>-repartition`, so that equal keys
  /// meet in one task.
  [[nodiscard]] Stream repartition(const std::string& name,
                                   const RepartitionOptions<Key, Value>& options = {}) const;

  /// Drops a record if one with the same key and id was let through less than `within` of event
  /// time from it. `id(key, value)` gives a `std::string`; without it, the key alone counts. The
  /// ids are kept in the store `name`.
  template <class Function = Identify>
  [[nodiscard]] Stream deduplicate(const std::string& name, Duration within,
                                   Function id = {}) const;

  /// Sorts each task's records by time. A record waits in the store `name` until the watermark is
  /// `delay` past it. One that arrives further behind than that is late.
  [[nodiscard]] Stream in_time_order(const std::string& name, Duration delay) const;

  /// Asks another service about each record, and holds no thread meanwhile.
  /// `function(key, value, reply)` starts the call and must not block. Any thread may then end the
  /// `Reply<Result>`, and an exception from the function counts as `Reply::fail`. A result has its
  /// record's key, time and headers. Results need not come in the order of their offsets.
  ///
  /// Records wait in the store `name`, so commits and hand-overs never wait for a call, and a
  /// task's next owner calls again. A call may therefore be repeated; under exactly-once its result
  /// is forwarded once. The step holds the watermark, so later windows lose no record to a slow
  /// call.
  ///
  /// After 32 records in a row have failed, a task tries only one new record a second until one is
  /// answered. No error policy skips a record whose last reason is an EnvironmentError: the task
  /// fails instead. Give that reason for a service that is down or refuses your credentials.
  template <class Result, class Function>
  [[nodiscard]] auto call(const std::string& name, Function function,
                          const CallOptions& options = {}) const;

  /// Begins an aggregation by the present key.
  [[nodiscard]] Grouped<Key, Value, Unit> group_by_key() const;

  /// Begins an aggregation by the key that `function(key, value)` returns. The aggregation
  /// repartitions first.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const;

  /// Keeps each key's latest value in the store `name`, to which the options apply. A null value
  /// erases its row, as does the end of a time to live. A record with a null key is dropped.
  Table<BareKey, BareValue> to_table(const std::string& name, StoreOptions options = {}) const;

  /// Makes a table as `to_table` does, and also keeps each key's values of the last `history` of
  /// event time. A stream that joins it meets the row of each record's own time.
  ///
  /// A record that is older than its key's latest shows in the table's `to_stream` and `to`, but
  /// its other steps do not see it. A record that is older than the history is late.
  Table<BareKey, BareValue> to_versioned_table(const std::string& name, Duration history,
                                               StoreOptions options = {}) const;

  /// Joins each record with those of `right` that have its key and lie within the window.
  /// `joiner(left, right)` makes a result, which is forwarded at once with the later of the two
  /// times. Records with a null key or value are dropped. A record that comes after its grace is
  /// late, but still meets what the other side holds.
  ///
  /// The records are kept in the stores `<name>-this-join-store` and `<name>-other-join-store`. A
  /// side whose key has changed is repartitioned under `<name>-left` or `<name>-right`.
  template <class Right, class Function>
  [[nodiscard]] auto join(const std::string& name, const Stream<Key, Right>& right,
                          JoinWindow window, Function joiner) const;

  /// Joins two streams as `join` does, and also forwards each left record that finds no match. That
  /// record waits until its window and the grace have passed, and the joiner then gets a null
  /// pointer for the right value. A left record with a null key is forwarded at once.
  ///
  /// The stores are `<name>-this-join-store`, `<name>-outer-other-join-store` and
  /// `<name>-unmatched`.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Stream<Key, Right>& right,
                               JoinWindow window, Function joiner) const;

  /// Joins two streams as `left_join` does, but forwards the unmatched records of both sides. The
  /// joiner takes two pointers.
  ///
  /// The stores are `<name>-outer-this-join-store`, `<name>-outer-other-join-store` and
  /// `<name>-unmatched`.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const std::string& name, const Stream<Key, Right>& right,
                                JoinWindow window, Function joiner) const;

  /// Joins each record with the table's present row of its key, by `joiner(value, row)`. In a
  /// versioned table it meets the row of its own time. The result has the record's time. A record
  /// with no row gives no result, and one with a null key or value is dropped. The table must have
  /// a store; the join adds none.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table,
                          Function joiner) const;

  /// Joins with a table as `join` does, but a record with no row or a null key is forwarded too.
  /// The joiner then gets a null pointer for the row.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Function joiner) const;

  /// Joins each record with a table's row once event time is `grace` past the record, so that the
  /// row may arrive that much later. Records wait in the store `<name>-buffer`, and one that is
  /// already further behind is joined at once. Records with a null key or value are dropped.
  ///
  /// With a versioned table the result is the same at any speed. The grace must then be within the
  /// table's history.
  template <class Row, class Function>
  [[nodiscard]] auto join(const std::string& name, const Table<BareKey, Row>& table, Duration grace,
                          Function joiner) const;

  /// Joins with a table after a grace as `join` does, but a record with no row or a null key is
  /// forwarded too. The joiner then gets a null pointer for the row.
  template <class Row, class Function>
  [[nodiscard]] auto left_join(const std::string& name, const Table<BareKey, Row>& table,
                               Duration grace, Function joiner) const;

  /// Joins each record once, as soon as the table has a row of its key. Until then the record waits
  /// in the store `<name>-waiting`, however long that takes. The result has the later of the two
  /// times. Records with a null key or value are dropped. If the table emits at commits, a key's
  /// newer records may overtake those that waited.
  template <class Row, class Function>
  [[nodiscard]] auto join_when_present(const std::string& name, const Table<BareKey, Row>& table,
                                       Function joiner) const;

  /// Joins each record with the global table's present row of the key `key_of(key, value)`, by
  /// `joiner(value, row)`. No repartition is needed, and the result has the record's key and time.
  /// A record gives no result if its value is null, if `key_of` returns an empty `std::optional`,
  /// or if there is no such row.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                          Function joiner) const;

  /// Joins with a global table as `join` does, but a record with no row is forwarded too. The
  /// joiner then gets a null pointer for the row.
  template <class RowKey, class Row, class KeyOf, class Function>
  [[nodiscard]] auto left_join(const GlobalTable<RowKey, Row>& table, KeyOf key_of,
                               Function joiner) const;

  /// Writes the records to a topic. With a windowed key serde, all windows of a key go to one
  /// partition. For a partitioner or a topic per record, give `flow()` to `Topology::sink`.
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
  /// Adds a repartition if the key has changed.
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

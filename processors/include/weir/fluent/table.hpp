#pragma once

#include <optional>
#include <string>
#include <utility>

#include "weir/detail/row_finder.hpp"
#include "weir/fluent/stream.hpp"
#include "weir/stock/table.hpp"

namespace weir {

template <class Group, class Value>
class GroupedTable;

/// The latest value of each key. As with a Stream, each call adds nodes to the topology.
///
/// A table has a store if it comes from a topic, `Stream::to_table`, an aggregation without
/// windows, a foreign-key join or `materialize`. Each table in a join needs one. A joiner takes the
/// left and the right value, and a side that may have no match comes as a pointer.
template <class Key, class Value>
class Table {
  using JoinKind = stock::JoinKind;
  using Rows = Store<KeyValueStore<Key, Value>>;

 public:
  /// Gives a record for each change of a row. The value is empty where a row was erased.
  [[nodiscard]] Stream<Key, std::optional<Value>> to_stream() const;

  /// Writes each change to a topic, with null where a row was erased.
  void to(const std::string& topic, const SerdeLike auto& key, const SerdeLike auto& value) const;

  /// Gives the table's store, to read from a processor of your own or by Queries. Throws UsageError
  /// if the table has none.
  [[nodiscard]] const Rows& store() const;

  /// Gives the store of a versioned table, to read its history. Throws UsageError for any other
  /// table.
  [[nodiscard]] Store<VersionedStore<Key, Value>> versions() const;

  /// Sets the serde with which later steps store the values. Call it after mapping to a type that
  /// has no built-in serde.
  [[nodiscard]] Table with_value_serde(const SerdeLike auto& serde) const;

  /// Keeps the table's rows in the store `name`, so that it can be joined, queried or read.
  Table materialize(const std::string& name, StoreOptions options = {}) const;

  /// Keeps the rows for which `test(key, value)` is true. A row that stops passing is erased.
  template <class Test>
  [[nodiscard]] Table filter(Test test) const;

  /// Keeps the rows for which `test(key, value)` is false. A row that starts passing is erased.
  template <class Test>
  [[nodiscard]] Table filter_not(Test test) const;

  /// Replaces each row's value with `function(key, value)`. An empty `std::optional` erases the
  /// row.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const;

  /// Forwards each row at most once in `interval` of event time. A row waits in the store `name`
  /// for that long after its first change, and then goes on with the value, time and headers of its
  /// last.
  [[nodiscard]] Table throttle(const std::string& name, Duration interval) const;

  /// Begins an aggregation of the rows by the group that `function(key, value)` returns. A row for
  /// which that is an empty `std::optional` is in no group. Gives a GroupedTable.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const;

  /// Begins an aggregation by the group `function(key, value)`, in which `value_of(key, value)`
  /// stands for the row. A row for which either is an empty `std::optional` is in no group.
  template <class Function, class ValueOf>
  [[nodiscard]] auto group_by(Function function, ValueOf value_of) const;

  /// Joins each row with the row of `right` that has the same key, by `joiner(left, right)`. A
  /// change of either side updates the result, which has the later of the two times and no store.
  /// Both tables must have each key in the same partition.
  template <class Right, class Function>
  [[nodiscard]] auto join(const Table<Key, Right>& right, Function joiner) const;

  /// Joins two tables by key as `join` does, but a left row with no match has a result too. The
  /// joiner then gets a null pointer for the right value.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const Table<Key, Right>& right, Function joiner) const;

  /// Joins two tables by key as `join` does, but a row of either side has a result without a match.
  /// The joiner takes two pointers.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const Table<Key, Right>& right, Function joiner) const;

  /// Joins each row with the row of `right` whose key is `key_of(key, value)`. A row for which that
  /// is an empty `std::optional` has no match. A change of either side updates the result, which
  /// has the left row's key. The two tables need not be partitioned alike.
  ///
  /// The results are kept in the store `name`, with the serde `result`. The join also adds the
  /// store `<name>-subscribers`, and the repartitions `<name>-subscriptions` and `<name>-answers`.
  template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
  [[nodiscard]] auto join(const std::string& name, const Table<ForeignKey, Right>& right,
                          KeyOf key_of, Function joiner, const S& result) const;

  /// Joins by a foreign key as `join` does, but a left row with no match has a result too. The
  /// joiner then gets a null pointer for the right value.
  template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
  [[nodiscard]] auto left_join(const std::string& name, const Table<ForeignKey, Right>& right,
                               KeyOf key_of, Function joiner, const S& result) const;

 protected:
  /// @cond
  template <class P>
  Table(Topology& topology, const Node<P>& node, detail::MaybeSerde<Key> key,
        detail::MaybeSerde<Value> value,
        Rows rows = detail::Access::make<Rows>(detail::StoreLink<KeyValueStore<Key, Value>>{}))
      : topology_{&topology},
        values_{node.output()},
        changes_{node.output(&P::changes)},
        key_{std::move(key)},
        value_{std::move(value)},
        rows_{std::move(rows)} {}
  /// @endcond

 private:
  template <class, class>
  friend class Table;
  template <class, class>
  friend class Stream;
  friend struct detail::Own;

  /// Gives the table's rows as a join with a stream reads them.
  [[nodiscard]] Store<detail::RowFinder<Key, Value>> row_finder() const;

  template <class P, class Result>
  [[nodiscard]] Table<Key, Result> derived(const Node<P>& node,
                                           detail::MaybeSerde<Result> value) const;

  template <class GroupOf, class ValueOf, class Mapped>
  [[nodiscard]] auto regroup(GroupOf group_of, ValueOf value_of,
                             const detail::MaybeSerde<Mapped>& serde) const;

  template <JoinKind Kind, class Right, class Function>
  [[nodiscard]] auto join_by_key(const Table<Key, Right>& right, Function function) const;

  template <JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function, class Result>
  [[nodiscard]] auto join_by_foreign_key(const std::string& name,
                                         const Table<ForeignKey, Right>& right, KeyOf key_of,
                                         Function function, const Serde<Result>& result) const;

  template <JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function, class Result>
  [[nodiscard]] Table<Key, Result> add_foreign_key_join(const std::string& name,
                                                        const Table<ForeignKey, Right>& right,
                                                        KeyOf key_of, Function function,
                                                        const Serde<Result>& result) const;

  Topology* topology_;
  Flow<Key, std::optional<Value>> values_;
  Flow<Key, stock::Change<Value>> changes_;
  detail::MaybeSerde<Key> key_;
  detail::MaybeSerde<Value> value_;
  /// It belongs to no graph if the table has no store.
  Rows rows_;
  std::optional<Duration> history_;
};

}  // namespace weir

#include "weir/detail/table_impl.hpp"
#include "weir/detail/table_joins.hpp"

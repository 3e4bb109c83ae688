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

/// The latest value of each key. A table from a topic, an aggregation without windows, a
/// foreign-key join or `materialize` has a store, which each side of a join needs.
template <class Key, class Value>
class Table {
  using JoinKind = stock::JoinKind;
  using Rows = Store<KeyValueStore<Key, Value>>;

 public:
  /// Each change of a row. The value is empty where a row was erased.
  [[nodiscard]] Stream<Key, std::optional<Value>> to_stream() const;

  /// Writes each change to a topic, with null where a row was erased.
  void to(const std::string& topic, const SerdeLike auto& key, const SerdeLike auto& value) const;

  /// To read from a processor of your own. Throws UsageError if there is none.
  [[nodiscard]] const Rows& store() const;

  /// To read its history. Throws UsageError unless it is a versioned table.
  [[nodiscard]] Store<VersionedStore<Key, Value>> versions() const;

  /// For a mapped value that has no built-in serde, before a step that stores it.
  [[nodiscard]] Table with_value_serde(const SerdeLike auto& serde) const;

  /// The same rows, kept in the store `name`.
  Table materialize(const std::string& name, StoreOptions options = {}) const;

  /// A row that fails the test is erased.
  template <class Test>
  [[nodiscard]] Table filter(Test test) const;

  /// A row that passes the test is erased.
  template <class Test>
  [[nodiscard]] Table filter_not(Test test) const;

  /// The function takes the key and the value.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const;

  /// Each row at most once in `interval` of event time, with its latest value.
  [[nodiscard]] Table throttle(const std::string& name, Duration interval) const;

  /// The function takes the key and the value, and gives the row's group or none. The result is
  /// a GroupedTable, whose `count`, `reduce` or `aggregate` gives a Table again.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const;

  /// As above, and the groups take what `value_of` makes from the key and the value. It may give
  /// none.
  template <class Function, class ValueOf>
  [[nodiscard]] auto group_by(Function function, ValueOf value_of) const;

  // A joiner takes the two values. A side that may have no match comes as a pointer.

  /// With the row that has the same key.
  template <class Right, class Function>
  [[nodiscard]] auto join(const Table<Key, Right>& right, Function joiner) const;

  /// As `join`, and a row with no match is joined with null.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const Table<Key, Right>& right, Function joiner) const;

  /// As `left_join`, for the rows of both sides.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const Table<Key, Right>& right, Function joiner) const;

  /// With the row whose key `key_of` makes from this one's key and value. It may give none. The
  /// results are kept in the store `name`, with the serde `result`.
  template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
  [[nodiscard]] auto join(const std::string& name, const Table<ForeignKey, Right>& right,
                          KeyOf key_of, Function joiner, const S& result) const;

  /// As `join` by a foreign key, and a row with no match is joined with null.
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

  /// For a join with a stream.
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

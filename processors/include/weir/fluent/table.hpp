#pragma once

#include <optional>
#include <string>
#include <utility>

#include "weir/detail/foreign_key_join.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/detail/regroup.hpp"
#include "weir/detail/row_finder.hpp"
#include "weir/fluent/stream.hpp"
#include "weir/stock/table_join.hpp"
#include "weir/stock/throttle.hpp"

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
  [[nodiscard]] Stream<Key, std::optional<Value>> to_stream() const {
    Stream<Key, std::optional<Value>> stream{*topology_, values_};
    stream.key_ = key_;
    stream.value_ = value_;
    return stream;
  }

  /// Writes each change to a topic, with null where a row was erased.
  void to(const std::string& topic, const SerdeLike auto& key, const SerdeLike auto& value) const {
    to_stream().to(topic, key, serde::nullable(value));
  }

  /// To read from a processor of your own. Throws UsageError if there is none.
  [[nodiscard]] const Rows& store() const {
    if (detail::Access::inner(rows_).graph == nullptr)
      throw UsageError{"this table has no store; call materialize to give it one"};
    return rows_;
  }

  /// To read its history. Throws UsageError unless it is a versioned table.
  [[nodiscard]] Store<VersionedStore<Key, Value>> versions() const {
    if (!history_) throw UsageError{"this table has no versions; make it with to_versioned_table"};
    return detail::store_as<VersionedStore<Key, Value>>(rows_);
  }

  /// For a mapped value that has no built-in serde, before a step that stores it.
  [[nodiscard]] Table with_value_serde(const SerdeLike auto& serde) const {
    Table copy = *this;
    copy.value_ = serde;
    return copy;
  }

  /// The same rows, kept in the store `name`.
  Table materialize(const std::string& name, StoreOptions options = {}) const {
    Table stored = to_stream().to_table(name, std::move(options));
    detail::Access::inner(*topology_)->mark_table_follower();
    return stored;
  }

  /// A row that fails the test is erased.
  template <class Test>
  [[nodiscard]] Table filter(Test test) const {
    constexpr bool fits = detail::Tests<Test, Key, Value>;
    static_assert(fits, "weir: filter takes bool(const Key&, const Value&) const");
    if constexpr (fits) {
      const auto keep = [test = std::move(test)](const Key& key, const Value& value) {
        return test(key, value) ? std::optional{value} : std::nullopt;
      };
      return derived(topology_->processor<stock::MapRows<Key, Value, Value>>(
                         topology_->unused_name("filter"), changes_, keep, true),
                     value_);
    } else {
      return *this;
    }
  }
  /// A row that passes the test is erased.
  template <class Test>
  [[nodiscard]] Table filter_not(Test test) const {
    constexpr bool fits = detail::Tests<Test, Key, Value>;
    static_assert(fits, "weir: filter_not takes bool(const Key&, const Value&) const");
    if constexpr (fits) {
      return filter([test = std::move(test)](const Key& key, const Value& value) {
        return !test(key, value);
      });
    } else {
      return *this;
    }
  }

  /// The function takes the key and the value.
  template <class Function>
  [[nodiscard]] auto map_values(Function function) const {
    constexpr bool fits = detail::Gives<Function, Key, Value>;
    static_assert(fits, "weir: map_values takes NewValue(const Key&, const Value&) const");
    if constexpr (fits) {
      using Result = detail::Bare<detail::ResultOf<Function, Key, Value>>;
      return derived(topology_->processor<stock::MapRows<Key, Value, Result>>(
                         topology_->unused_name("map-values"), changes_, function, false),
                     detail::usual_serde<Result>());
    } else {
      return detail::Refused{};
    }
  }

  /// Each row at most once in `interval` of event time, with its latest value.
  [[nodiscard]] Table throttle(const std::string& name, Duration interval) const {
    detail::check_spans(name, {interval});
    const Serde<Key> key = detail::need(key_, "key", name);
    const auto buffer = detail::buffer_of(
        *topology_, name, Serde<Value>{detail::need(value_, "value", name)},
        detail::by_input_key(*topology_, changes_, key, {.partition_key = detail::throttled_key}));
    return derived(topology_->processor<stock::Throttle<Key, Value>>(
                       name, changes_, buffer, key, detail::need(value_, "value", name), interval),
                   value_);
  }

  /// The function takes the key and the value, and gives the row's group or none. The result is
  /// a GroupedTable, whose `count`, `reduce` or `aggregate` gives a Table again.
  template <class Function>
  [[nodiscard]] auto group_by(Function function) const {
    constexpr bool fits = detail::Gives<Function, Key, Value>;
    static_assert(fits, "weir: group_by takes Group(const Key&, const Value&) const");
    if constexpr (fits) {
      return regroup(
          std::move(function), [](const Key&, const Value& value) { return value; }, value_);
    } else {
      return detail::Refused{};
    }
  }

  /// As above, and the groups take what `value_of` makes from the key and the value. It may give
  /// none.
  template <class Function, class ValueOf>
  [[nodiscard]] auto group_by(Function function, ValueOf value_of) const {
    constexpr bool fits = detail::Gives<Function, Key, Value> && detail::Gives<ValueOf, Key, Value>;
    static_assert(fits, "weir: both functions of group_by take (const Key&, const Value&) const");
    if constexpr (fits) {
      using Mapped = detail::Bare<detail::ResultOf<ValueOf, Key, Value>>;
      return regroup(std::move(function), std::move(value_of), detail::usual_serde<Mapped>());
    } else {
      return detail::Refused{};
    }
  }

  // A joiner takes the two values. A side that may have no match comes as a pointer.

  /// With the row that has the same key.
  template <class Right, class Function>
  [[nodiscard]] auto join(const Table<Key, Right>& right, Function joiner) const {
    return join_by_key<JoinKind::inner>(right, std::move(joiner));
  }
  /// As `join`, and a row with no match is joined with null.
  template <class Right, class Function>
  [[nodiscard]] auto left_join(const Table<Key, Right>& right, Function joiner) const {
    return join_by_key<JoinKind::left>(right, std::move(joiner));
  }
  /// As `left_join`, for the rows of both sides.
  template <class Right, class Function>
  [[nodiscard]] auto outer_join(const Table<Key, Right>& right, Function joiner) const {
    return join_by_key<JoinKind::outer>(right, std::move(joiner));
  }

  /// With the row whose key `key_of` makes from this one's key and value. It may give none. The
  /// results are kept in the store `name`, with the serde `result`.
  template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
  [[nodiscard]] auto join(const std::string& name, const Table<ForeignKey, Right>& right,
                          KeyOf key_of, Function joiner, const S& result) const {
    return join_by_foreign_key<JoinKind::inner>(name, right, key_of, joiner, Serde{result});
  }
  /// As `join` by a foreign key, and a row with no match is joined with null.
  template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
  [[nodiscard]] auto left_join(const std::string& name, const Table<ForeignKey, Right>& right,
                               KeyOf key_of, Function joiner, const S& result) const {
    return join_by_foreign_key<JoinKind::left>(name, right, key_of, joiner, Serde{result});
  }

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
  [[nodiscard]] auto row_finder() const {
    using Finder = detail::RowFinder<Key, Value>;
    const auto& link = detail::Access::inner(store());
    return detail::Access::make<Store<Finder>>(detail::StoreLink<Finder>{
        link.graph, link.index, [has_versions = history_.has_value()](detail::StoreCore& core) {
          return Finder{core, has_versions};
        }});
  }

  template <class P, class Result>
  [[nodiscard]] Table<Key, Result> derived(const Node<P>& node,
                                           detail::MaybeSerde<Result> value) const {
    return {*topology_, node, key_, std::move(value)};
  }

  template <class GroupOf, class ValueOf, class Mapped>
  [[nodiscard]] auto regroup(GroupOf group_of, ValueOf value_of,
                             const detail::MaybeSerde<Mapped>& serde) const {
    using Group = detail::Bare<detail::ResultOf<GroupOf, Key, Value>>;
    const auto node = topology_->processor<detail::Regroup<Key, Value, Group, Mapped>>(
        topology_->unused_name("regroup"), changes_, std::move(group_of), std::move(value_of));
    return detail::Own::make<GroupedTable<Group, Mapped>>(*topology_, node.output(), serde);
  }

  template <JoinKind Kind, class Right, class Function>
  [[nodiscard]] auto join_by_key(const Table<Key, Right>& right, Function function) const {
    if constexpr (detail::check_joiner<Kind, Function, Value, Right>()) {
      const auto joiner = detail::adapt_joiner<Kind, Value, Right>(std::move(function));
      using Result = detail::ResultOf<decltype(joiner), const Value*, const Right*>;
      using Join = stock::TableJoin<Key, Value, Right, Result>;
      const std::string name = topology_->unused_name("join");
      detail::check_placements(*topology_, name, values_, right.values_);
      return derived(
          topology_->processor<Join>(name, changes_, store(), right.store(), Kind, joiner)
              .input(right.changes_, &Join::on_right),
          detail::usual_serde<Result>());
    } else {
      return detail::Refused{};
    }
  }

  template <JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function, class Result>
  [[nodiscard]] auto join_by_foreign_key(const std::string& name,
                                         const Table<ForeignKey, Right>& right, KeyOf key_of,
                                         Function function, const Serde<Result>& result) const {
    if constexpr (detail::check_key_of<KeyOf, ForeignKey, Key, Value>() &&
                  detail::check_joiner<Kind, Function, Value, Right>()) {
      using Joiner = decltype(detail::adapt_joiner<Kind, Value, Right>(std::move(function)));
      constexpr bool fits = std::is_convertible_v<Joiner, stock::Joiner<Value, Right, Result>>;
      static_assert(fits, "weir: a foreign-key joiner returns the type of the result's serde");
      if constexpr (fits) {
        return add_foreign_key_join<Kind>(name, right, std::move(key_of), std::move(function),
                                          result);
      } else {
        return detail::Refused{};
      }
    } else {
      return detail::Refused{};
    }
  }

  template <JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function, class Result>
  [[nodiscard]] Table<Key, Result> add_foreign_key_join(const std::string& name,
                                                        const Table<ForeignKey, Right>& right,
                                                        KeyOf key_of, Function function,
                                                        const Serde<Result>& result) const {
    using Subscribe = detail::Subscribe<Key, Value, ForeignKey, Right>;
    using Publish = detail::Publish<Key, Value, ForeignKey, Right>;
    using JoinAnswers = detail::JoinAnswers<Key, Value, ForeignKey, Right, Result>;
    const detail::ForeignKeyPlan<Key, Value, ForeignKey, Right> plan{
        Kind,
        std::move(key_of),
        detail::need(key_, "key", name),
        detail::need(right.key_, "key", name),
        detail::need(right.value_, "value", name),
        name};
    Topology& topology = *topology_;

    const auto requests = topology.repartition(
        name + "-subscriptions",
        topology.processor<Subscribe>(name + "-subscribe", changes_, plan).output(),
        serde::nullable(serde::string), detail::SubscriptionSerde{});
    using CopyRows = detail::CopyRows<Key, Value, ForeignKey, Right>;
    const auto copies = topology.processor<CopyRows>(name + "-copy", right.changes_, plan).output();
    detail::Access::inner(topology)->send_also(detail::Access::inner(copies),
                                               name + "-subscriptions");
    const auto subscribers = detail::buffer_of(topology, name + "-subscribers", plan.right,
                                               {.partition_key = detail::subscribed_key});
    // Both repartitions find their rows wherever a producer has put them.
    const auto published =
        topology
            .processor<Publish>(name + "-publish", topology.mark_as_partitioned(requests), plan,
                                subscribers, right.store())
            .input(right.changes_, &Publish::on_right);
    const auto answers = topology.repartition(name + "-answers", published.output(), serde::string,
                                              detail::SubscriptionSerde{},
                                              {.partitioner = detail::partitions_of_answer});

    const auto results = topology.key_value_store(name, plan.key, result);
    detail::Access::inner(topology)->mark_table_follower();
    const auto joiner = detail::adapt_joiner<Kind, Value, Right>(std::move(function));
    const auto joined = topology.processor<JoinAnswers>(name, topology.mark_as_partitioned(answers),
                                                        plan, joiner, store(), results);
    const auto copied_rows = joined.output(&JoinAnswers::copied_rows);
    detail::Access::inner(topology)->send_back(detail::Access::inner(copied_rows),
                                               name + "-subscriptions");
    Table<Key, Result> table{topology, joined, key_, result, results};
    table.values_ = topology.mark_as_partitioned(table.values_);
    table.changes_ = topology.mark_as_partitioned(table.changes_);
    return table;
  }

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

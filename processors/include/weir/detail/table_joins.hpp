#pragma once

// How a Table wires its joins.

#include <string>
#include <utility>

#include "weir/detail/foreign_key_join.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/detail/placement_check.hpp"
#include "weir/fluent/table.hpp"
#include "weir/stock/table_join.hpp"

namespace weir {

template <class Key, class Value>
template <class Right, class Function>
auto Table<Key, Value>::join(const Table<Key, Right>& right, Function joiner) const {
  return join_by_key<JoinKind::inner>(right, std::move(joiner));
}

template <class Key, class Value>
template <class Right, class Function>
auto Table<Key, Value>::left_join(const Table<Key, Right>& right, Function joiner) const {
  return join_by_key<JoinKind::left>(right, std::move(joiner));
}

template <class Key, class Value>
template <class Right, class Function>
auto Table<Key, Value>::outer_join(const Table<Key, Right>& right, Function joiner) const {
  return join_by_key<JoinKind::outer>(right, std::move(joiner));
}

template <class Key, class Value>
template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
auto Table<Key, Value>::join(const std::string& name, const Table<ForeignKey, Right>& right,
                             KeyOf key_of, Function joiner, const S& result) const {
  return join_by_foreign_key<JoinKind::inner>(name, right, key_of, joiner, Serde{result});
}

template <class Key, class Value>
template <class ForeignKey, class Right, class KeyOf, class Function, SerdeLike S>
auto Table<Key, Value>::left_join(const std::string& name, const Table<ForeignKey, Right>& right,
                                  KeyOf key_of, Function joiner, const S& result) const {
  return join_by_foreign_key<JoinKind::left>(name, right, key_of, joiner, Serde{result});
}

template <class Key, class Value>
template <stock::JoinKind Kind, class Right, class Function>
auto Table<Key, Value>::join_by_key(const Table<Key, Right>& right, Function function) const {
  if constexpr (detail::check_joiner<Kind, Function, Value, Right>()) {
    const auto joiner = detail::adapt_joiner<Kind, Value, Right>(std::move(function));
    using Result = detail::ResultOf<decltype(joiner), const Value*, const Right*>;
    using Join = stock::TableJoin<Key, Value, Right, Result>;
    const std::string name = topology_->unused_name("join");
    detail::check_placements(*topology_, name, values_, right.values_);
    return derived(topology_->processor<Join>(name, changes_, store(), right.store(), Kind, joiner)
                       .input(right.changes_, &Join::on_right),
                   detail::usual_serde<Result>());
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value>
template <stock::JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function,
          class Result>
auto Table<Key, Value>::join_by_foreign_key(const std::string& name,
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

template <class Key, class Value>
template <stock::JoinKind Kind, class ForeignKey, class Right, class KeyOf, class Function,
          class Result>
Table<Key, Result> Table<Key, Value>::add_foreign_key_join(const std::string& name,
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

}  // namespace weir

#pragma once

// The aggregations of a GroupedTable.

#include <cstdint>
#include <string>
#include <utility>

#include "weir/detail/folding.hpp"
#include "weir/detail/own.hpp"
#include "weir/fluent/grouped_table.hpp"

namespace weir {

template <class Group, class Value>
GroupedTable<Group, Value> GroupedTable<Group, Value>::with_key_serde(
    const SerdeLike auto& serde) const {
  GroupedTable copy = *this;
  copy.key_ = serde;
  return copy;
}

template <class Group, class Value>
GroupedTable<Group, Value> GroupedTable<Group, Value>::with_value_serde(
    const SerdeLike auto& serde) const {
  GroupedTable copy = *this;
  copy.value_ = serde;
  return copy;
}

template <class Group, class Value>
Table<Group, std::int64_t> GroupedTable<Group, Value>::count(
    const std::string& name, const AggregateOptions& options) const {
  return aggregate(name, serde::int64, detail::counter<Group, Value>(), options);
}

template <class Group, class Value>
template <class Add, class Subtract>
auto GroupedTable<Group, Value>::reduce(const std::string& name, Add add, Subtract subtract,
                                        const AggregateOptions& options) const {
  if constexpr (detail::check_reducer<Add, Value>() && detail::check_reducer<Subtract, Value>()) {
    return aggregate(name, detail::need(value_, "value", name),
                     {.add = detail::ignoring_key<Value, Group, Value>(std::move(add)),
                      .subtract = detail::ignoring_key<Value, Group, Value>(std::move(subtract))},
                     options);
  } else {
    return detail::Refused{};
  }
}

template <class Group, class Value>
template <SerdeLike S>
Table<Group, typename S::Value> GroupedTable<Group, Value>::aggregate(
    const std::string& name, const S& total,
    const Aggregator<Group, Value, typename S::Value>& aggregator,
    const AggregateOptions& options) const {
  using Total = typename S::Value;
  detail::check_aggregator(name, aggregator);
  detail::require(static_cast<bool>(aggregator.subtract), name, "a table needs `subtract`");
  detail::require(options.emit != Emit::on_close && !options.retention, name,
                  "only windows close, or have a retention");
  detail::require(!options.store.time_to_live, name,
                  "a total cannot expire before its rows, which must be taken out of it when they "
                  "change. Give the time to live to the table");
  const Serde<Group> key = detail::need(key_, "key", name);
  const auto moves = topology_->repartition(
      name, moves_, key, detail::MoveSerde<Value>{detail::need(value_, "value", name)});
  const auto totals = topology_->key_value_store(name, key, total, options.store);
  detail::Access::inner(*topology_)->mark_table_follower();
  const auto node = topology_->processor<detail::AggregateMoves<Group, Value, Total>>(
      name, moves, totals, key, detail::need(value_, "value", name), aggregator, options.emit);
  return detail::Own::make<Table<Group, Total>>(*topology_, node, key, Serde<Total>{total}, totals);
}

}  // namespace weir

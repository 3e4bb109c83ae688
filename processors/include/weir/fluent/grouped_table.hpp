#pragma once

#include <string>
#include <utility>

#include "weir/detail/regroup.hpp"
#include "weir/fluent/aggregation.hpp"
#include "weir/fluent/table.hpp"

namespace weir {

/// A table that is about to be aggregated by group. A row that changes is first taken out of its
/// old group's total, and then added to its new one's.
template <class Group, class Value>
class GroupedTable {
 public:
  /// For a group that has no built-in serde.
  [[nodiscard]] GroupedTable with_key_serde(const SerdeLike auto& serde) const {
    GroupedTable copy = *this;
    copy.key_ = serde;
    return copy;
  }
  /// For a mapped value that has none.
  [[nodiscard]] GroupedTable with_value_serde(const SerdeLike auto& serde) const {
    GroupedTable copy = *this;
    copy.value_ = serde;
    return copy;
  }

  /// A Table of how many rows each group has.
  auto count(const std::string& name, const AggregateOptions& options = {}) const {
    return aggregate(name, serde::int64, detail::counter<Group, Value>(), options);
  }

  /// Both functions take the total and a value, and change the total or return the new one.
  template <class Add, class Subtract>
  auto reduce(const std::string& name, Add add, Subtract subtract,
              const AggregateOptions& options = {}) const {
    if constexpr (detail::check_reducer<Add, Value>() && detail::check_reducer<Subtract, Value>()) {
      return aggregate(name, detail::need(value_, "value", name),
                       {.add = detail::ignoring_key<Value, Group, Value>(std::move(add)),
                        .subtract = detail::ignoring_key<Value, Group, Value>(std::move(subtract))},
                       options);
    } else {
      return detail::Refused{};
    }
  }

  /// A Table of each group's total. The aggregator needs `add` and `subtract`.
  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 const Aggregator<Group, Value, typename S::Value>& aggregator,
                 const AggregateOptions& options = {}) const {
    using Total = typename S::Value;
    detail::check_aggregator(name, aggregator);
    detail::require(static_cast<bool>(aggregator.subtract), name, "a table needs `subtract`");
    detail::require(options.emit != Emit::on_close && !options.retention, name,
                    "only windows close, or have a retention");
    detail::require(
        !options.store.time_to_live, name,
        "a total cannot expire before its rows, which must be taken out of it when they "
        "change. Give the time to live to the table");
    const Serde<Group> key = detail::need(key_, "key", name);
    const auto moves = topology_->repartition(
        name, moves_, key, detail::MoveSerde<Value>{detail::need(value_, "value", name)});
    const auto totals = topology_->key_value_store(name, key, total, options.store);
    detail::Access::inner(*topology_)->mark_table_follower();
    const auto node = topology_->processor<detail::AggregateMoves<Group, Value, Total>>(
        name, moves, totals, key, detail::need(value_, "value", name), aggregator, options.emit);
    return detail::Own::make<Table<Group, Total>>(*topology_, node, key, Serde<Total>{total},
                                                  totals);
  }

 private:
  friend struct detail::Own;

  GroupedTable(Topology& topology, Flow<Group, detail::Move<Value>> moves,
               detail::MaybeSerde<Value> value)
      : topology_{&topology}, moves_{std::move(moves)}, value_{std::move(value)} {}

  Topology* topology_;
  Flow<Group, detail::Move<Value>> moves_;
  detail::MaybeSerde<Group> key_ = detail::usual_serde<Group>();
  detail::MaybeSerde<Value> value_;
};

}  // namespace weir

#pragma once

#include <cstdint>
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
  [[nodiscard]] GroupedTable with_key_serde(const SerdeLike auto& serde) const;

  /// For a mapped value that has none.
  [[nodiscard]] GroupedTable with_value_serde(const SerdeLike auto& serde) const;

  /// A Table of how many rows each group has.
  Table<Group, std::int64_t> count(const std::string& name,
                                   const AggregateOptions& options = {}) const;

  /// Both functions take the total and a value, and change the total or return the new one.
  template <class Add, class Subtract>
  auto reduce(const std::string& name, Add add, Subtract subtract,
              const AggregateOptions& options = {}) const;

  /// A Table of each group's total. The aggregator needs `add` and `subtract`.
  template <SerdeLike S>
  Table<Group, typename S::Value> aggregate(
      const std::string& name, const S& total,
      const Aggregator<Group, Value, typename S::Value>& aggregator,
      const AggregateOptions& options = {}) const;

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

#include "weir/detail/grouped_table_impl.hpp"

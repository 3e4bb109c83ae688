#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "weir/detail/regroup.hpp"
#include "weir/fluent/aggregation.hpp"
#include "weir/fluent/table.hpp"

namespace weir {

/// A table that is about to be aggregated by group. A row that changes is first taken out of its
/// old group's total, and then added to its new one's. A group that has lost all its rows keeps its
/// total, unless the aggregator's `erase_if` erases it.
///
/// Each aggregation adds a repartition and a store, both called `name`. That store cannot have a
/// time to live; give one to the table instead.
///
/// If `add` throws for a row and the error policy skips it, the row is in no group, and is not
/// subtracted when it changes. Weir tells that by trying `add` again on a copy of the total, so
/// whether `add` throws must depend on the value alone.
template <class Group, class Value>
class GroupedTable {
 public:
  /// Sets the serde of the groups. Call it if their type has no built-in serde.
  [[nodiscard]] GroupedTable with_key_serde(const SerdeLike auto& serde) const;

  /// Sets the serde of the values. Call it if they were mapped to a type that has no built-in
  /// serde.
  [[nodiscard]] GroupedTable with_value_serde(const SerdeLike auto& serde) const;

  /// Counts the rows of each group.
  Table<Group, std::int64_t> count(const std::string& name,
                                   const AggregateOptions& options = {}) const;

  /// Gives a Table that combines each group's values into one of the same type. The total starts as
  /// the first value. `add(total, value)` and `subtract(total, value)` each change the total in
  /// place or return the new one.
  template <class Add, class Subtract>
  auto reduce(const std::string& name, Add add, Subtract subtract,
              const AggregateOptions& options = {}) const;

  /// Folds each group's rows into a total, which is stored with the serde `total`. The aggregator
  /// needs `add` and `subtract`.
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

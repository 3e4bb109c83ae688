#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/detail/custom_windows.hpp"
#include "weir/detail/pre_aggregate.hpp"
#include "weir/fluent/grouped_table.hpp"

namespace weir {

/// The totals of windows. `Handle` is a WindowStore or a SessionStore.
template <class InputKey, class InputValue, class Total, class Handle>
class WindowedTable : public Table<Windowed<detail::Bare<InputKey>>, Total> {
 public:
  /// Each record that came too late for one or more of its windows.
  [[nodiscard]] const Stream<InputKey, InputValue>& late() const { return late_; }
  /// To read the windows from a processor of your own, or by Queries.
  [[nodiscard]] const Store<Handle>& store() const { return store_; }

 private:
  friend struct detail::Own;

  template <class P>
  WindowedTable(Topology& topology, const Node<P>& node,
                const Serde<Windowed<detail::Bare<InputKey>>>& key, const Serde<Total>& total,
                const Stream<InputKey, InputValue>& late, const Store<Handle>& store)
      : WindowedTable::Table{topology, node, key, total}, late_{late}, store_{store} {}

  Stream<InputKey, InputValue> late_;
  Store<Handle> store_;
};

/// A stream that is about to be aggregated by key, and by `Windows` unless that is Unit.
template <class Key, class Value, class Windows>
class Grouped {
  using Group = detail::Bare<Key>;
  using Test = typename stock::Filter<Key, Value>::Test;

 public:
  /// For a key that has no built-in serde.
  [[nodiscard]] Grouped with_key_serde(const SerdeLike auto& serde) const;

  /// Takes Tumbling, Hopping, Shifted, Sliding, Sessions, a Calendar, or any other WindowKind.
  template <class Kind>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] auto windowed_by(const Kind& windows) const;

  /// Has each task add up its own records of a key between two commits, and pass on the subtotal:
  /// a repartition then carries one row for them, and overlapping windows share it. The aggregator
  /// needs a `merge` for which order does not matter, and to which `initial` adds nothing. It comes
  /// after `windowed_by`, and `late()` then gives subtotals.
  [[nodiscard]] auto pre_aggregated() const;

  /// Begins a Cogrouped, whose streams each have their own `add(total, key, value)`.
  template <class Total, class Function>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] Cogrouped<Key, Total, Unit> cogroup(Function add) const;

  /// How many records each key has had, as a Table or a WindowedTable of `std::int64_t`.
  auto count(const std::string& name, const AggregateOptions& options = {}) const;

  /// `add(total, value)` changes the total or returns the new one. The total starts as the first
  /// value.
  template <class Function>
  auto reduce(const std::string& name, Function add, const AggregateOptions& options = {}) const;

  /// Each total is a std::vector of the first `count` values by `is_before(a, b)`, in that order.
  /// Of equal values, the first to arrive stays ahead.
  template <class Order>
  auto top(const std::string& name, std::size_t count, Order is_before,
           const AggregateOptions& options = {}) const;

  /// How many different ids each key has had, exactly. `id_of(key, value)` gives a string, a number
  /// or a Uuid. The ids are kept for good, in the store `<name>-ids`. It takes no windows.
  template <class IdOf>
  auto count_distinct(const std::string& name, IdOf id_of,
                      const AggregateOptions& options = {}) const;

  /// As above, but each total is a std::vector: the count of all ids, and then for each of up to 62
  /// tests the count among the records that pass it.
  template <class IdOf>
  auto count_distinct_by(const std::string& name, IdOf id_of, const std::vector<Test>& tests,
                         const AggregateOptions& options = {}) const;

  /// Gives a Table, or with windows a WindowedTable.
  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 const Aggregator<Group, Value, typename S::Value>& aggregator,
                 const AggregateOptions& options = {}) const;

 private:
  friend struct detail::Own;
  template <class, class, class>
  friend class Cogrouped;

  template <class Total>
  struct Step;

  Grouped(Stream<Key, Value> input, Windows windows)
      : input_{std::move(input)}, windows_{std::move(windows)} {}

  [[nodiscard]] Topology& topology() const { return *input_.topology_; }

  template <class Total>
  Table<Group, Total> add(const Step<Total>& step, Unit /*windows*/) const;

  template <class Total, class Kind>
  auto add(const Step<Total>& step, const detail::PreAggregated<Kind>& marked) const;

  template <class Part, class Total>
  [[nodiscard]] Stream<Group, Total> subtotals_of(
      const Stream<Key, Part>& parts,
      const typename detail::PreAggregate<Key, Part, Total>::Plan& plan) const;

  /// The bits of the counts in which a record's id is new, for `count_distinct`.
  template <class IdOf>
  [[nodiscard]] auto first_sightings(const std::string& name, IdOf id_of,
                                     const std::vector<Test>& tests,
                                     const AggregateOptions& options) const;

  template <class Total>
  auto add(const Step<Total>& step, Hopping windows) const;

  template <class Total>
  auto add(const Step<Total>& step, Shifted windows) const;

  template <class Total>
  auto add(const Step<Total>& step, const detail::CustomWindows& windows) const;

  template <class Total>
  auto add(const Step<Total>& step, Sliding windows) const;

  template <class Total>
  auto add(const Step<Total>& step, Sessions windows) const;

  template <class P, class Total>
  auto add_timed(const Step<Total>& step, const auto& windows, Duration retention,
                 std::string_view definition) const;

  template <class P, class Total, class Handle>
  auto add_windowed(const Step<Total>& step, const auto& windows, const Serde<Windowed<Group>>& key,
                    const Store<Handle>& totals) const;

  Stream<Key, Value> input_;
  Windows windows_;
};

}  // namespace weir

#include "weir/detail/grouped_impl.hpp"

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

/// The totals of windows: a table whose keys have `key`, `window.start` and `window.end`. `Handle`
/// is a WindowStore or a SessionStore.
template <class InputKey, class InputValue, class Total, class Handle>
class WindowedTable : public Table<Windowed<detail::Bare<InputKey>>, Total> {
 public:
  /// Gives each record that came too late for one or more of its windows. It still counts in those
  /// that were open. Once this stream is used, it takes these records in place of the topic
  /// `<application.id>-late`.
  [[nodiscard]] const Stream<InputKey, InputValue>& late() const { return late_; }
  /// Gives the store of the windows, to read from a processor of your own or by Queries.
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
///
/// Each aggregation keeps its totals in the store `name`, and first adds a repartition of that name
/// if the key has changed. It gives a Table, or with windows a WindowedTable. A total has the time
/// of its latest record.
///
/// Records with a null key are dropped. Those with a null value are dropped too if there are no
/// windows, if the windows are Sliding, or if the total starts as the first value.
template <class Key, class Value, class Windows>
class Grouped {
  using Group = detail::Bare<Key>;
  using Test = typename stock::Filter<Key, Value>::Test;

 public:
  /// Sets the serde of the keys. Call it if their type has no built-in serde.
  [[nodiscard]] Grouped with_key_serde(const SerdeLike auto& serde) const;

  /// Keeps a total for each window of each key. It takes Tumbling, Hopping, Shifted, Sliding,
  /// Sessions, a Calendar, or any other WindowKind. The windows must name their grace, if only as
  /// 0s.
  ///
  /// Stored windows belong to the definition that made them. To change a size, a gap or the kind,
  /// give the aggregation a new name. A longer grace holds for the windows that are still open.
  template <class Kind>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] auto windowed_by(const Kind& windows) const;

  /// Has each task add up its own records of a key between two commits, and pass on only the
  /// subtotal. A repartition then carries one row for them, and overlapping windows share it. Call
  /// it after `windowed_by`, if there are windows; they must be tumbling, hopping or sessions.
  ///
  /// - The aggregator needs a `merge` that may be applied in any order, and to which `initial` adds
  ///   nothing. It cannot have `erase_if`. Sessions need an `initial`.
  /// - The totals and the store are as without it. But `Emit::each_update` gives one row for a
  ///   subtotal, with no headers, and `late()` and the error policy get subtotals.
  /// - A record beyond the grace may still count, if no commit has closed its window.
  /// - The repartition's records change, so drain it before you add or remove this call.
  [[nodiscard]] auto pre_aggregated() const;

  /// Begins an aggregation of several streams into one `Total` for each key.
  /// `add(total, key, value)` adds this stream's records, and `Cogrouped::cogroup` takes the other
  /// streams.
  template <class Total, class Function>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] Cogrouped<Key, Total, Unit> cogroup(Function add) const;

  /// Counts each key's records, as a `std::int64_t`.
  auto count(const std::string& name, const AggregateOptions& options = {}) const;

  /// Combines each key's values into one of the same type. The total starts as the first value.
  /// `add(total, value)` changes the total in place or returns the new one, and also merges
  /// sessions.
  template <class Function>
  auto reduce(const std::string& name, Function add, const AggregateOptions& options = {}) const;

  /// Keeps each key's first `count` values in the order `is_before(a, b)`, as a `std::vector`. Of
  /// equal values, the first to arrive stays ahead. It takes no value back, so give it final values
  /// and not running totals.
  template <class Order>
  auto top(const std::string& name, std::size_t count, Order is_before,
           const AggregateOptions& options = {}) const;

  /// Counts exactly how many different ids each key has had. `id_of(key, value)` gives a string, a
  /// signed number or a Uuid, and is also called for null values. The ids are kept for good in the
  /// store `<name>-ids`, so this takes neither windows nor a time to live.
  template <class IdOf>
  auto count_distinct(const std::string& name, IdOf id_of,
                      const AggregateOptions& options = {}) const;

  /// Counts different ids as `count_distinct` does, also among the records that pass each of up to
  /// 62 tests. A total is a `std::vector` of the count of all ids, and then a count for each test.
  template <class IdOf>
  auto count_distinct_by(const std::string& name, IdOf id_of, const std::vector<Test>& tests,
                         const AggregateOptions& options = {}) const;

  /// Folds each key's values into a total, as the aggregator says. `total` is the serde with which
  /// totals are stored. The aggregator needs `add`, and for sessions `merge`.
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

  /// Gives the bits of the counts in which a record's id is new, for `count_distinct`.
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

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/custom_windows.hpp"
#include "weir/detail/regroup.hpp"
#include "weir/fluent/table.hpp"
#include "weir/stock/aggregate.hpp"
#include "weir/stock/hopping_aggregate.hpp"
#include "weir/stock/session_aggregate.hpp"
#include "weir/stock/sliding_aggregate.hpp"

namespace weir {

/// Write this with designated initializers: it may grow at the end.
struct AggregateOptions {
  Emit emit = Emit::each_update;
  /// Keep windows for longer than they take records, to read them later.
  std::optional<Duration> retention = {};
  StoreOptions store = {};
};

/// The totals of windows. `Handle` is a WindowStore or a SessionStore.
template <class InputKey, class InputValue, class Total, class Handle>
class WindowedTable : public Table<Windowed<detail::Bare<InputKey>>, Total> {
 public:
  /// Each record that came too late for one or more of its windows.
  [[nodiscard]] const Stream<InputKey, InputValue>& late() const { return late_; }
  [[nodiscard]] const Store<Handle>& store() const { return store_; }

 private:
  friend struct detail::Access;

  template <class P>
  WindowedTable(Topology& topology, const Node<P>& node,
                const Serde<Windowed<detail::Bare<InputKey>>>& key, const Serde<Total>& total,
                Stream<InputKey, InputValue> late, Store<Handle> store)
      : WindowedTable::Table{topology, node, key, total},
        late_{std::move(late)},
        store_{std::move(store)} {}

  Stream<InputKey, InputValue> late_;
  Store<Handle> store_;
};

namespace detail {

template <class Group, class Value>
Aggregator<Group, Value, std::int64_t> counter() {
  return {.initial = 0,
          .add = [](std::int64_t& count, const Group&, const Value&) { ++count; },
          .subtract = [](std::int64_t& count, const Group&, const Value&) { --count; },
          .merge = [](std::int64_t& count, std::int64_t more) { count += more; }};
}

template <class Group, class Value, class Total>
void check_aggregator(const std::string& name, const Aggregator<Group, Value, Total>& aggregator) {
  require(static_cast<bool>(aggregator.add), name, "the aggregator needs `add`");
}

/// A function of `reduce`, as an Aggregator's `add` or `subtract`.
template <class Total, class Group, class Value, class Function>
auto ignoring_key(Function function) {
  return [function = std::move(function)](Total& total, const Group&, const Value& value) mutable {
    if constexpr (std::same_as<Total, Value>) {
      detail::apply_change(function, total, value);
    } else {
      detail::apply_change(function, total, *value);
    }
  };
}

template <class Function, class Value>
constexpr bool check_reducer() {
  constexpr bool fits = CanChange<Function, Value, const Value>;
  static_assert(fits,
                "weir: reduce takes void(Value& total, const Value&), or Value(Value total, const "
                "Value&) that returns the new total");
  return fits;
}

}  // namespace detail

/// A stream that is about to be aggregated by key, and by `Windows` unless that is Unit.
template <class Key, class Value, class Windows>
class Grouped {
  using Group = detail::Bare<Key>;

 public:
  [[nodiscard]] Grouped with_key_serde(const SerdeLike auto& serde) const {
    return {input_.with_key_serde(serde), windows_};
  }

  /// Takes Tumbling, Hopping, Shifted, Sliding, Sessions, a Calendar, or any other WindowKind.
  template <class Kind>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] auto windowed_by(const Kind& windows) const {
    if constexpr (std::same_as<Kind, Tumbling>) {
      return windowed_by(Hopping{windows.size, windows.size, windows.grace});
    } else if constexpr (WindowKind<Kind>) {
      using Custom = detail::CustomWindows;
      return detail::Access::make<Grouped<Key, Value, Custom>>(input_, Custom{windows});
    } else {
      constexpr bool fits = std::is_convertible_v<Kind, Hopping> || std::same_as<Kind, Shifted> ||
                            std::is_convertible_v<Kind, Sliding> ||
                            std::is_convertible_v<Kind, Sessions> || std::same_as<Kind, Unit>;
      static_assert(
          fits,
          "weir: windowed_by takes Tumbling, Hopping, Sliding or Sessions, or a kind with "
          "windows_of(Timestamp), longest() and grace");
      if constexpr (fits) {
        return detail::Access::make<Grouped<Key, Value, Kind>>(input_, windows);
      } else {
        return detail::Refused{};
      }
    }
  }

  /// Begins a Cogrouped, whose streams each have their own `add(total, key, value)`.
  template <class Total, class Function>
    requires std::same_as<Windows, Unit>
  [[nodiscard]] auto cogroup(Function add) const {
    return detail::Access::make<Cogrouped<Key, Total, Unit>>().cogroup(*this, std::move(add));
  }

  auto count(const std::string& name, const AggregateOptions& options = {}) const {
    return aggregate(name, serde::int64, detail::counter<Group, Value>(), options);
  }

  /// `add(total, value)` changes the total or returns the new one. The total starts as the first
  /// value.
  template <class Function>
  auto reduce(const std::string& name, Function add, const AggregateOptions& options = {}) const {
    if constexpr (detail::check_reducer<Function, detail::Bare<Value>>()) {
      return aggregate(name, detail::need(input_.value_, "value", name),
                       {.add = detail::ignoring_key<detail::Bare<Value>, Group, Value>(add),
                        .merge = std::move(add)},
                       options);
    } else {
      return detail::Refused{};
    }
  }

  /// Gives a Table, or with windows a WindowedTable.
  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 const Aggregator<Group, Value, typename S::Value>& aggregator,
                 const AggregateOptions& options = {}) const {
    detail::check_aggregator(name, aggregator);
    return add(Step<typename S::Value>{name, detail::need(input_.key_, "key", name), total,
                                       detail::with_initial(aggregator), options},
               windows_);
  }

 private:
  friend struct detail::Access;
  template <class, class, class>
  friend class Cogrouped;

  template <class Total>
  struct Step {
    const std::string& name;
    Serde<Group> key;
    Serde<Total> total;
    const Aggregator<Group, Value, Total>& aggregator;
    const AggregateOptions& options;

    [[nodiscard]] Duration retention(Duration least) const {
      // A window must still be there just after it has closed.
      if (options.emit == Emit::on_close) least += Duration{2};
      detail::require(options.retention.value_or(least) >= least, name,
                      "the retention is shorter than its windows stay open");
      return options.retention.value_or(least);
    }
  };

  Grouped(Stream<Key, Value> input, Windows windows)
      : input_{std::move(input)}, windows_{std::move(windows)} {}

  [[nodiscard]] Topology& topology() const { return *input_.topology_; }

  template <class Total>
  Table<Group, Total> add(const Step<Total>& step, Unit /*windows*/) const {
    detail::require(step.options.emit != Emit::on_close && !step.options.retention, step.name,
                    "only windows close, or have a retention");
    const auto totals =
        topology().key_value_store(step.name, step.key, step.total, step.options.store);
    const auto node = topology().template processor<stock::Aggregate<Key, Value, Total>>(
        step.name, input_.placed(step.name).flow_, totals, step.key, step.aggregator,
        step.options.emit);
    return detail::Access::make<Table<Group, Total>>(topology(), node, step.key, step.total,
                                                     totals);
  }

  template <class Total>
  auto add(const Step<Total>& step, Hopping windows) const {
    return add(step, windows.offset_by(Duration{0}));
  }

  template <class Total>
  auto add(const Step<Total>& step, Shifted windows) const {
    constexpr std::int64_t most_windows_a_record = 100'000;
    detail::check_spans(step.name, {windows.size, windows.grace});
    detail::require(windows.advance > Duration{0} && windows.advance <= windows.size, step.name,
                    "windows must advance by more than 0 and at most their size");
    detail::require(windows.size / windows.advance <= most_windows_a_record, step.name,
                    "a record may fall in at most 100000 windows");
    return add_timed<stock::HoppingAggregate<Key, Value, Total>>(step,
                                                                 windows.size + windows.grace);
  }

  template <class Total>
  auto add(const Step<Total>& step, const detail::CustomWindows& windows) const {
    detail::check_spans(step.name, {windows.size, windows.grace});
    // So that an unknown time zone, say, is refused here.
    static_cast<void>(windows.of(Timestamp{}));
    return add_windowed<detail::CustomAggregate<Key, Value, Total>>(
        step, detail::CustomWindowedSerde<Group>{serde::windowed(step.key, windows.size), windows},
        topology().window_store(step.name, step.key, step.total,
                                {windows.size, step.retention(windows.size + windows.grace)},
                                step.options.store));
  }

  template <class Total>
  auto add(const Step<Total>& step, Sliding windows) const {
    detail::check_spans(step.name, {windows.size, windows.grace});
    return add_timed<stock::SlidingAggregate<Key, Value, Total>>(
        step, (2 * windows.size) + windows.grace);
  }

  template <class Total>
  auto add(const Step<Total>& step, Sessions windows) const {
    detail::check_spans(step.name, {windows.gap, windows.grace});
    detail::require(static_cast<bool>(step.aggregator.merge), step.name, "sessions need `merge`");
    return add_windowed<stock::SessionAggregate<Key, Value, Total>>(
        step, serde::session_windowed(step.key),
        topology().session_store(step.name, step.key, step.total,
                                 step.retention(windows.gap + windows.grace), step.options.store));
  }

  template <class P, class Total>
  auto add_timed(const Step<Total>& step, Duration retention) const {
    return add_windowed<P>(
        step, serde::windowed(step.key, windows_.size),
        topology().window_store(step.name, step.key, step.total,
                                {windows_.size, step.retention(retention)}, step.options.store));
  }

  template <class P, class Total, class Handle>
  auto add_windowed(const Step<Total>& step, const Serde<Windowed<Group>>& key,
                    const Store<Handle>& totals) const {
    detail::require(!step.aggregator.erase_if, step.name, "windows cannot have `erase_if`");
    const Stream<Key, Value> input = input_.placed(step.name);
    const auto node = topology().template processor<P>(
        step.name, input.flow_, totals, key, step.aggregator, step.options.emit, windows_);
    return detail::Access::make<WindowedTable<Key, Value, Total, Handle>>(
        topology(), node, key, step.total, input.like(node.output(&P::late)), totals);
  }

  Stream<Key, Value> input_;
  Windows windows_;
};

/// A table that is about to be aggregated by group. A row that changes is first taken out of its
/// old group's total, and then added to its new one's.
template <class Group, class Value>
class GroupedTable {
 public:
  [[nodiscard]] GroupedTable with_key_serde(const SerdeLike auto& serde) const {
    GroupedTable copy = *this;
    copy.key_ = serde;
    return copy;
  }
  [[nodiscard]] GroupedTable with_value_serde(const SerdeLike auto& serde) const {
    GroupedTable copy = *this;
    copy.value_ = serde;
    return copy;
  }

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

  template <SerdeLike S>
  auto aggregate(const std::string& name, const S& total,
                 const Aggregator<Group, Value, typename S::Value>& aggregator,
                 const AggregateOptions& options = {}) const {
    using Total = typename S::Value;
    detail::check_aggregator(name, aggregator);
    detail::require(static_cast<bool>(aggregator.subtract), name, "a table needs `subtract`");
    detail::require(options.emit != Emit::on_close && !options.retention, name,
                    "only windows close, or have a retention");
    const Serde<Group> key = detail::need(key_, "key", name);
    const auto moves = topology_->repartition(
        name, moves_, key, detail::MoveSerde<Value>{detail::need(value_, "value", name)});
    const auto totals = topology_->key_value_store(name, key, total, options.store);
    const auto node = topology_->processor<detail::AggregateMoves<Group, Value, Total>>(
        name, moves, totals, key, detail::need(value_, "value", name), aggregator, options.emit);
    return detail::Access::make<Table<Group, Total>>(*topology_, node, key, Serde<Total>{total},
                                                     totals);
  }

 private:
  friend struct detail::Access;

  GroupedTable(Topology& topology, Flow<Group, detail::Move<Value>> moves,
               detail::MaybeSerde<Value> value)
      : topology_{&topology}, moves_{std::move(moves)}, value_{std::move(value)} {}

  Topology* topology_;
  Flow<Group, detail::Move<Value>> moves_;
  detail::MaybeSerde<Group> key_ = detail::usual_serde<Group>();
  detail::MaybeSerde<Value> value_;
};

}  // namespace weir

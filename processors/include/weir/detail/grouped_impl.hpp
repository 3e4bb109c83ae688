#pragma once

// The aggregations of a Grouped.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weir/detail/distinct.hpp"
#include "weir/detail/folding.hpp"
#include "weir/detail/list_serde.hpp"
#include "weir/detail/own.hpp"
#include "weir/detail/top.hpp"
#include "weir/fluent/grouped.hpp"
#include "weir/stock/aggregate.hpp"
#include "weir/stock/hopping_aggregate.hpp"
#include "weir/stock/session_aggregate.hpp"
#include "weir/stock/sliding_aggregate.hpp"

namespace weir {

template <class Key, class Value, class Windows>
template <class Total>
struct Grouped<Key, Value, Windows>::Step {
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
  [[nodiscard]] StoreOptions store(std::string_view windows) const {
    // Open windows wait in the store for their close, and would never be emitted otherwise.
    const char* emitted = options.emit == Emit::on_close ? ", emitted on close" : "";
    return detail::defined_as(std::string{windows} + emitted, options.store);
  }
};

template <class Key, class Value, class Windows>
Grouped<Key, Value, Windows> Grouped<Key, Value, Windows>::with_key_serde(
    const SerdeLike auto& serde) const {
  return {input_.with_key_serde(serde), windows_};
}

template <class Key, class Value, class Windows>
template <class Kind>
  requires std::same_as<Windows, Unit>
auto Grouped<Key, Value, Windows>::windowed_by(const Kind& windows) const {
  if constexpr (std::same_as<Kind, Tumbling>) {
    return windowed_by(Hopping{windows.size, windows.size, windows.grace});
  } else if constexpr (WindowKind<Kind>) {
    using Custom = detail::CustomWindows;
    return detail::Own::make<Grouped<Key, Value, Custom>>(input_, Custom{windows});
  } else {
    constexpr bool fits = std::is_convertible_v<Kind, Hopping> || std::same_as<Kind, Shifted> ||
                          std::is_convertible_v<Kind, Sliding> ||
                          std::is_convertible_v<Kind, Sessions> || std::same_as<Kind, Unit>;
    static_assert(fits,
                  "weir: windowed_by takes Tumbling, Hopping, Sliding or Sessions, or a kind with "
                  "windows_of(Timestamp), longest() and grace");
    if constexpr (fits) {
      return detail::Own::make<Grouped<Key, Value, Kind>>(input_, windows);
    } else {
      return detail::Refused{};
    }
  }
}

template <class Key, class Value, class Windows>
auto Grouped<Key, Value, Windows>::pre_aggregated() const {
  constexpr bool fits = requires { detail::slice_of(windows_, Timestamp{}); };
  static_assert(fits, "weir: pre_aggregated takes no windows, Tumbling, Hopping or Sessions");
  if constexpr (fits) {
    using Marked = detail::PreAggregated<Windows>;
    return detail::Own::make<Grouped<Key, Value, Marked>>(input_, Marked{windows_});
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value, class Windows>
template <class Total, class Function>
  requires std::same_as<Windows, Unit>
Cogrouped<Key, Total, Unit> Grouped<Key, Value, Windows>::cogroup(Function add) const {
  return detail::Own::make<Cogrouped<Key, Total, Unit>>().cogroup(*this, std::move(add));
}

template <class Key, class Value, class Windows>
auto Grouped<Key, Value, Windows>::count(const std::string& name,
                                         const AggregateOptions& options) const {
  auto counts = aggregate(name, serde::int64, detail::counter<Group, Value>(), options);
  constexpr bool takes_subtotals = requires { windows_.windows; };
  if (options.emit != Emit::each_update && !takes_subtotals)
    detail::Access::inner(topology())->mark_repeats(detail::Repeats::are_counted);
  return counts;
}

template <class Key, class Value, class Windows>
template <class Function>
auto Grouped<Key, Value, Windows>::reduce(const std::string& name, Function add,
                                          const AggregateOptions& options) const {
  if constexpr (detail::check_reducer<Function, detail::Bare<Value>>()) {
    return aggregate(name, detail::need(input_.value_, "value", name),
                     {.add = detail::ignoring_key<detail::Bare<Value>, Group, Value>(add),
                      .merge = std::move(add)},
                     options);
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value, class Windows>
template <class Order>
auto Grouped<Key, Value, Windows>::top(const std::string& name, std::size_t count, Order is_before,
                                       const AggregateOptions& options) const {
  using Item = detail::Bare<Value>;
  constexpr bool fits = detail::Tests<Order, Item, Item>;
  static_assert(fits, "weir: top takes an order bool(const Value&, const Value&) const");
  if constexpr (fits) {
    detail::require(count > 0, name, "it must keep at least one value");
    return aggregate(name, detail::ListSerde<Item>{detail::need(input_.value_, "value", name)},
                     detail::top_of<Group, Value>(count, std::move(is_before)), options);
  } else {
    return detail::Refused{};
  }
}

template <class Key, class Value, class Windows>
template <class IdOf>
auto Grouped<Key, Value, Windows>::count_distinct(const std::string& name, IdOf id_of,
                                                  const AggregateOptions& options) const {
  return first_sightings(name, std::move(id_of), {}, options).count(name, options);
}

template <class Key, class Value, class Windows>
template <class IdOf>
auto Grouped<Key, Value, Windows>::count_distinct_by(const std::string& name, IdOf id_of,
                                                     const std::vector<Test>& tests,
                                                     const AggregateOptions& options) const {
  using Counts = std::vector<std::int64_t>;
  const auto add = [size = tests.size() + 1](Counts& counts, const Group&, std::int64_t bits) {
    counts.resize(size);
    for (std::size_t index = 0; index < size; ++index) counts[index] += (bits >> index) & 1;
  };
  return first_sightings(name, std::move(id_of), tests, options)
      .aggregate(name, detail::ListSerde<std::int64_t>{serde::int64}, {.add = add}, options);
}

template <class Key, class Value, class Windows>
template <SerdeLike S>
auto Grouped<Key, Value, Windows>::aggregate(
    const std::string& name, const S& total,
    const Aggregator<Group, Value, typename S::Value>& aggregator,
    const AggregateOptions& options) const {
  detail::check_aggregator(name, aggregator);
  return add(Step<typename S::Value>{name, detail::need(input_.key_, "key", name), total,
                                     detail::with_initial(aggregator), options},
             windows_);
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step, Unit /*windows*/) const
    -> Table<Group, Total> {
  detail::require(step.options.emit != Emit::on_close && !step.options.retention, step.name,
                  "only windows close, or have a retention");
  const auto totals =
      topology().key_value_store(step.name, step.key, step.total, step.options.store);
  const auto node = topology().template processor<stock::Aggregate<Key, Value, Total>>(
      step.name, input_.placed(step.name).flow_, totals, step.key, step.aggregator,
      step.options.emit);
  return detail::Own::make<Table<Group, Total>>(topology(), node, step.key, step.total, totals);
}

template <class Key, class Value, class Windows>
template <class Total, class Kind>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step,
                                       const detail::PreAggregated<Kind>& marked) const {
  const auto& aggregator = step.aggregator;
  constexpr bool is_sessions = std::same_as<Kind, Sessions>;
  detail::require(static_cast<bool>(aggregator.merge), step.name, "subtotals need `merge`");
  detail::require(!aggregator.erase_if, step.name, "subtotals cannot have `erase_if`");
  detail::require(!is_sessions || aggregator.initial, step.name,
                  "subtotals of sessions need `initial`");
  const auto append_slice = [=](const Value&, Timestamp time, std::string& out) {
    if constexpr (!std::same_as<Kind, Unit>)
      detail::append_big_endian(detail::slice_of(marked.windows, time), out);
  };
  const auto merge = [merge = aggregator.merge](Total& total, const Group&, const Total& more) {
    merge(total, more);
  };
  return subtotals_of<Value, Total>(input_,
                                    {step.name, step.key, aggregator, append_slice,
                                     !std::same_as<Kind, Unit> && aggregator.initial, is_sessions})
      .with_value_serde(step.total)
      .group_by_key()
      .windowed_by(marked.windows)
      .aggregate(step.name, step.total, {.add = merge, .merge = aggregator.merge}, step.options);
}

template <class Key, class Value, class Windows>
template <class Part, class Total>
auto Grouped<Key, Value, Windows>::subtotals_of(
    const Stream<Key, Part>& parts,
    const typename detail::PreAggregate<Key, Part, Total>::Plan& plan) const
    -> Stream<Group, Total> {
  auto subtotals = parts.template process<detail::PreAggregate<Key, Part, Total>>(
      topology().unused_name("pre-aggregate"), plan);
  subtotals.key_ = plan.key;
  subtotals.is_rekeyed_ = parts.is_rekeyed_;
  return subtotals;
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step, Hopping windows) const {
  return add(step, windows.offset_by(Duration{0}));
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step, Shifted windows) const {
  constexpr std::int64_t most_windows_a_record = 100'000;
  detail::check_windows(step.name, {windows.size}, windows.grace);
  detail::require(windows.advance > Duration{0} && windows.advance <= windows.size, step.name,
                  "windows must advance by more than 0 and at most their size");
  detail::require(windows.size / windows.advance <= most_windows_a_record, step.name,
                  "a record may fall in at most 100000 windows");
  return add_timed<stock::HoppingAggregate<Key, Value, Total>>(
      step, windows, windows.size + windows.grace,
      detail::words_for("one every {} from {}",
                        {windows.advance, ((windows.offset % windows.advance) + windows.advance) %
                                              windows.advance}));
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step,
                                       const detail::CustomWindows& windows) const {
  detail::check_windows(step.name, {windows.size}, windows.grace);
  // So that an unknown time zone, say, is refused here.
  static_cast<void>(windows.of(Timestamp{}));
  return add_windowed<detail::CustomAggregate<Key, Value, Total>>(
      step, windows,
      detail::CustomWindowedSerde<Group>{serde::windowed(step.key, windows.size), windows},
      topology().window_store(step.name, step.key, step.total,
                              {windows.size, step.retention(windows.size + windows.grace)},
                              step.store(windows.definition())));
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step, Sliding windows) const {
  detail::check_windows(step.name, {windows.size}, windows.grace);
  return add_timed<stock::SlidingAggregate<Key, Value, Total>>(
      step, windows, (2 * windows.size) + windows.grace, "sliding");
}

template <class Key, class Value, class Windows>
template <class Total>
auto Grouped<Key, Value, Windows>::add(const Step<Total>& step, Sessions windows) const {
  detail::check_windows(step.name, {windows.gap}, windows.grace);
  detail::require(static_cast<bool>(step.aggregator.merge), step.name, "sessions need `merge`");
  return add_windowed<stock::SessionAggregate<Key, Value, Total>>(
      step, windows, serde::session_windowed(step.key),
      topology().session_store(step.name, step.key, step.total,
                               step.retention(windows.gap + windows.grace),
                               step.store(detail::words_for("with a gap of {}", {windows.gap}))));
}

template <class Key, class Value, class Windows>
template <class P, class Total>
auto Grouped<Key, Value, Windows>::add_timed(const Step<Total>& step, const auto& windows,
                                             Duration retention,
                                             std::string_view definition) const {
  return add_windowed<P>(
      step, windows, serde::windowed(step.key, windows.size),
      topology().window_store(step.name, step.key, step.total,
                              {windows.size, step.retention(retention)}, step.store(definition)));
}

template <class Key, class Value, class Windows>
template <class P, class Total, class Handle>
auto Grouped<Key, Value, Windows>::add_windowed(const Step<Total>& step, const auto& windows,
                                                const Serde<Windowed<Group>>& key,
                                                const Store<Handle>& totals) const {
  detail::require(!step.aggregator.erase_if, step.name, "windows cannot have `erase_if`");
  const Stream<Key, Value> input = input_.placed(step.name);
  const auto node = topology().template processor<P>(step.name, input.flow_, totals, key,
                                                     step.aggregator, step.options.emit, windows);
  return detail::Own::make<WindowedTable<Key, Value, Total, Handle>>(
      topology(), node, key, step.total, input.like(node.output(&P::late)), totals);
}

template <class Key, class Value, class Windows>
template <class IdOf>
auto Grouped<Key, Value, Windows>::first_sightings(const std::string& name, IdOf id_of,
                                                   const std::vector<Test>& tests,
                                                   const AggregateOptions& options) const {
  using detail::Sighting;
  constexpr bool fits =
      (std::same_as<Windows, Unit> || std::same_as<Windows, detail::PreAggregated<Unit>>) &&
      detail::Maps<IdOf, Key, Value>;
  static_assert(fits,
                "weir: count_distinct takes no windows, and Id(const Key&, const Value&) const");
  if constexpr (fits) {
    const auto ids = detail::usual_serde<detail::ResultOf<IdOf, Key, Value>>();
    detail::require(ids.get() != nullptr, name,
                    "an id must be a string, a signed number or a Uuid");
    detail::require(tests.size() <= 62, name, "it takes at most 62 tests");
    detail::require(!options.store.time_to_live, name, "its ids cannot expire");
    const Serde<Group> key = detail::need(input_.key_, "key", name);
    const auto sight = [=, ids = *ids.get()](const Key& own, const Value& value, const auto& out) {
      Sighting sighting{ids.to_bytes(id_of(own, value)).value_or(""), 1};
      for (std::size_t index = 0; index < tests.size(); ++index)
        sighting.counts |= tests[index](own, value) ? std::int64_t{2} << index : 0;
      out.forward(own, sighting);
    };
    const auto sightings = [&] {
      auto all = input_.keeping_key(input_.template transform<Key, Sighting>("id", sight));
      if constexpr (std::same_as<Windows, Unit>) {
        return all;
      } else {
        return subtotals_of<Sighting, Sighting>(
            all, {name,
                  key,
                  {.add = [](Sighting& both, const Group&,
                             const Sighting& more) { both.counts |= more.counts; }},
                  [](const Sighting& each, Timestamp, std::string& out) { out += each.id; }});
      }
    }();
    const auto placed = sightings.with_value_serde(detail::SightingSerde{}).placed(name);
    const StoreOptions kept{.in_memory = options.store.in_memory,
                            .logged = options.store.logged,
                            .changelog_settings = options.store.changelog_settings};
    const auto seen = topology().map_store(
        name + "-ids", key, serde::string, serde::int64,
        detail::defined_as("the ids of a distinct count", placed.by_key(name, kept)));
    using Placed = std::conditional_t<std::same_as<Windows, Unit>, Key, Group>;
    const auto firsts =
        placed.template process_values<detail::FirstSightings<Placed>>(name + "-ids", seen);
    detail::Access::inner(topology())->mark_repeats(detail::Repeats::are_ignored);
    return firsts.group_by_key();
  } else {
    return detail::Refused{};
  }
}

}  // namespace weir

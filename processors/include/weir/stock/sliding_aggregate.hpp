#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "weir/detail/window_totals.hpp"

namespace weir::stock {

/// Keeps a total for each sliding window of each key. A record opens the window that ends on it,
/// and the one that starts just after it once that holds anything. Its outputs are those of
/// TableOutputs, and `late` for the records that missed a window. Null keys and values are dropped.
///
/// Give it the name of its store, whose retention must be at least twice the size plus the grace.
template <class InputKey, class Value, class Total, class Group = detail::Bare<InputKey>>
class SlidingAggregate final
    : public detail::WindowTotals<InputKey, Value, Total, WindowStore<Group, Total>> {
 public:
  /// `key` is `serde::windowed` of the store's key serde.
  SlidingAggregate(WindowStore<Group, Total> totals, Serde<Windowed<Group>> key,
                   Aggregator<Group, Value, Total> aggregator, Emit emit, Sliding windows)
      : SlidingAggregate::WindowTotals{totals,
                                       std::move(key),
                                       std::move(aggregator),
                                       emit,
                                       {windows.grace, true, false}},
        size_{windows.size} {}

 private:
  static constexpr Duration tick{1};

  struct Arrival {
    const Group& key;
    const Value& value;
    Timestamp time;
    /// Of the windows that were there before it.
    std::vector<Timestamp> starts = {};
    /// The time of the key's last record before this one.
    std::optional<Timestamp> predecessor = {};
    /// The total of the records that follow this one within a window.
    std::optional<Stamped<Total>> following = {};

    [[nodiscard]] bool met(Timestamp start) const { return std::ranges::count(starts, start) > 0; }
  };

  [[nodiscard]] Timestamp first_open(Timestamp closing) const override { return closing - size_; }

  // The order of the updates is that of Kafka Streams.
  void add(const Group& key, const Value& value, Timestamp time) override {
    if (!this->admits({time, detail::plus(time, size_)})) return;
    Arrival arrival{key, value, time};
    time < Timestamp{size_} ? add_near_time_zero(arrival) : add_in_full(arrival);
  }

  void add_in_full(Arrival& arrival) {
    const Timestamp own_start = arrival.time - size_;
    std::optional<Total> preceding;
    for (const auto& window :
         this->totals().fetch(arrival.key, own_start - size_, detail::plus(arrival.time, tick),
                              ScanOrder::descending)) {
      const Timestamp start = arrival.starts.emplace_back(window.key().window.start);
      if (start > arrival.time) continue;
      Stamped<Total> before{window.value(), window.time()};
      if (start <= own_start) arrival.predecessor = before.time;
      if (start < own_start) {
        preceding = std::move(before.value);
        break;
      }
      extend(arrival, start, &before.value, before.time, true);
      if (start == own_start && before.time >= arrival.time) return;
      if (start > own_start && !arrival.following) arrival.following = std::move(before);
    }
    open_after_predecessor(arrival);
    if (!arrival.met(own_start)) {
      const bool is_seeded = preceding && arrival.predecessor >= own_start;
      extend(arrival, own_start, is_seeded ? &*preceding : nullptr, arrival.time, false);
    }
    open_following(arrival);
  }

  /// No window starts before time 0, so the one from 0 stands in for those that would.
  void add_near_time_zero(Arrival& arrival) {
    std::optional<Stamped<Total>> first;
    for (const auto& window : this->totals().fetch(arrival.key, Timestamp{}, arrival.time + tick)) {
      const Timestamp start = arrival.starts.emplace_back(window.key().window.start);
      if (start > arrival.time) continue;
      const auto& before = (start == Timestamp{} ? first : arrival.following)
                               .emplace(Stamped<Total>{window.value(), window.time()});
      if (start != Timestamp{}) extend(arrival, start, &before.value, before.time, true);
    }
    if (first && first->time < arrival.time) arrival.predecessor = first->time;
    if (!arrival.following) arrival.following = first;
    open_following(arrival);
    open_after_predecessor(arrival);
    extend(arrival, Timestamp{}, first ? &first->value : nullptr, first ? first->time : no_time,
           first.has_value());
  }

  void open_after_predecessor(const Arrival& arrival) {
    if (!arrival.predecessor) return;
    const Timestamp start = *arrival.predecessor + tick;
    if (arrival.met(start) || start < arrival.time - size_) return;
    extend(arrival, start, nullptr, arrival.time, false);
  }

  void open_following(const Arrival& arrival) {
    if (!arrival.following || arrival.following->time <= arrival.time) return;
    if (arrival.met(arrival.time + tick)) return;
    write(arrival, arrival.time + tick, *arrival.following, nullptr);
  }

  void extend(const Arrival& arrival, Timestamp start, const Total* base, Timestamp base_time,
              bool exists) {
    if (!this->admits({start, detail::plus(start, size_)})) return;
    Stamped<Total> total{base != nullptr ? *base : Total{}, std::max(base_time, arrival.time)};
    detail::fold(this->aggregator(), total.value, base == nullptr, arrival.key, arrival.value);
    write(arrival, start, total, exists ? base : nullptr);
  }

  void write(const Arrival& arrival, Timestamp start, const Stamped<Total>& total,
             const Total* previous) {
    this->totals().put(arrival.key, start, total.value, total.time);
    this->publish({arrival.key, {start, detail::plus(start, size_)}}, &total.value, previous,
                  total.time);
  }

  Duration size_;
};

}  // namespace weir::stock

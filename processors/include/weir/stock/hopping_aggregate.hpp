#pragma once

#include <algorithm>

#include "weir/detail/window_totals.hpp"

namespace weir::stock {

/// Totals over hopping or tumbling windows. Give it the name of its store, whose retention must be
/// at least the size plus the grace. Null keys are dropped; null values are added.
template <class InputKey, class Value, class Total, class Group = detail::Bare<InputKey>>
class HoppingAggregate final
    : public detail::WindowTotals<InputKey, Value, Total, WindowStore<Group, Total>> {
 public:
  HoppingAggregate(WindowStore<Group, Total> totals, Serde<Windowed<Group>> key,
                   Aggregator<Group, Value, Total> aggregator, Emit emit, Hopping windows)
      : HoppingAggregate::WindowTotals{totals,
                                       std::move(key),
                                       std::move(aggregator),
                                       emit,
                                       {windows.grace, windows.size - Duration{1}, true}},
        windows_{windows} {}

 private:
  [[nodiscard]] Timestamp last_start(Timestamp time) const {
    return time - (time.time_since_epoch() % windows_.advance);
  }

  [[nodiscard]] bool may_have_windows(Timestamp from, Timestamp to) const override {
    return from <= to && last_start(to) >= from;
  }

  void add(const Group& key, const Value& value, Timestamp time) override {
    const Timestamp first =
        last_start(std::max(time - windows_.size + windows_.advance, Timestamp{}));
    for (auto step = Duration{0}; step <= time - first; step += windows_.advance) {
      if (this->admits(first + step)) add_to(first + step, key, value);
    }
  }

  void add_to(Timestamp start, const Group& key, const Value& value) {
    Timestamp time;
    const bool is_kept = this->totals().update(key, start, [&](Total& total, Update& update) {
      this->note_previous(update.previous_time ? &total : nullptr);
      detail::fold(this->aggregator(), total, !update.previous_time, key, value);
      time = update.time = std::max(update.time, update.previous_time.value_or(no_time));
      this->note_value(&total);
    });
    if (is_kept && this->is_listening()) {
      this->publish({key, {start, detail::plus(start, windows_.size)}}, time);
    }
  }

  Hopping windows_;
};

}  // namespace weir::stock

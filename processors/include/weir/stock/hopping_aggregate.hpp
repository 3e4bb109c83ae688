#pragma once

#include <algorithm>

#include "weir/detail/window_totals.hpp"

namespace weir::stock {

/// Keeps a total for each hopping or tumbling window of each key, and dates it with its latest
/// record. Its outputs are those of TableOutputs, and `late` for the records that missed a window.
/// Null keys are dropped, and so are null values if the total starts as the first value.
///
/// Give it the name of its store, whose retention must be at least the size plus the grace.
template <class InputKey, class Value, class Total, class Group = detail::Bare<InputKey>>
class HoppingAggregate final
    : public detail::WindowTotals<InputKey, Value, Total, WindowStore<Group, Total>> {
 public:
  /// `key` is `serde::windowed` of the store's key serde. `offset_by` makes `windows` from a
  /// Hopping or a Tumbling.
  HoppingAggregate(WindowStore<Group, Total> totals, Serde<Windowed<Group>> key,
                   Aggregator<Group, Value, Total> aggregator, Emit emit, Shifted windows)
      : HoppingAggregate::WindowTotals{totals,
                                       std::move(key),
                                       std::move(aggregator),
                                       emit,
                                       {windows.grace, false, true}},
        windows_{windows} {
    // Small and not negative, so that it can be taken from any time.
    windows_.offset = ((windows.offset % windows.advance) + windows.advance) % windows.advance;
    first_start_ = last_start(Timestamp{});
  }

 private:
  [[nodiscard]] Timestamp last_start(Timestamp time) const {
    const Duration past = (time.time_since_epoch() - windows_.offset) % windows_.advance;
    return time - (past < Duration{0} ? past + windows_.advance : past);
  }
  /// Of the windows that end after `time`.
  [[nodiscard]] Timestamp first_start(Timestamp time) const {
    return std::max(last_start(time - windows_.size + windows_.advance), first_start_);
  }

  [[nodiscard]] Timestamp first_open(Timestamp closing) const override {
    return std::max(first_start(closing), Timestamp{});
  }
  [[nodiscard]] Timestamp end_of(Window stored) const override {
    return stored.start == Timestamp{} ? first_start_ + windows_.size : stored.end;
  }

  template <class Visit>
  void for_each_window(Timestamp time, const Visit& visit) const {
    for (Timestamp start = first_start(time);; start += windows_.advance) {
      visit(Window{std::max(start, Timestamp{}), detail::plus(start, windows_.size)});
      if (start > time - windows_.advance) return;
    }
  }

  void add(const Group& key, const Value& value, Timestamp time) override {
    for_each_window(time, [&](Window window) { this->add_to(window, key, value); });
  }

  [[nodiscard]] bool shares_slices() const override { return windows_.advance < windows_.size; }
  [[nodiscard]] std::pair<std::int64_t, Timestamp> slice_at(Timestamp time) override {
    return {detail::slice_of(windows_, time),
            detail::plus(first_start(time), windows_.size + windows_.grace)};
  }
  void add_count(const Group& key, Window span, [[maybe_unused]] std::int64_t count) override {
    for_each_window(span.end, [&](Window window) {
      this->change(window, key, [&]([[maybe_unused]] Total& total, Update& update) {
        if constexpr (std::same_as<Total, std::int64_t>) total += count;
        update.time = span.end;
      });
    });
  }

  Shifted windows_;
  /// No time is negative, so with an offset the window that holds time 0 is cut short there.
  Timestamp first_start_;
};

}  // namespace weir::stock

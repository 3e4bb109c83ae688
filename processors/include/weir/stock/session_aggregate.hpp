#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "weir/detail/window_totals.hpp"

namespace weir::stock {

/// Keeps a total for each session of each key, and dates it with the session's end. A session that
/// a record extends is erased first. Its outputs are those of TableOutputs, and `late` for the
/// records whose session has closed. Null keys are dropped, and so are null values if the total
/// starts as the first value.
///
/// Give it the name of its store, whose retention must be at least the gap plus the grace, and 1 ms
/// more to emit on close.
template <class InputKey, class Value, class Total, class Group = detail::Bare<InputKey>>
class SessionAggregate final
    : public detail::WindowTotals<InputKey, Value, Total, SessionStore<Group, Total>> {
 public:
  /// `key` is `serde::session_windowed` of the store's key serde. The aggregator needs `merge`.
  SessionAggregate(SessionStore<Group, Total> totals, Serde<Windowed<Group>> key,
                   Aggregator<Group, Value, Total> aggregator, Emit emit, Sessions windows)
      : SessionAggregate::WindowTotals{totals,
                                       std::move(key),
                                       std::move(aggregator),
                                       emit,
                                       {windows.grace + windows.gap, true, true, true}},
        windows_{windows} {}

 private:
  [[nodiscard]] Timestamp first_open(Timestamp closing) const override { return closing; }

  void add(const Group& key, const Value& value, Timestamp time) override {
    join(key, {time, time}, [&](Total& total, bool is_new) {
      detail::fold(this->aggregator(), total, is_new, key, value);
    });
  }

  /// Under `at_commit`, the sessions that a slice passes over would not be erased downstream.
  [[nodiscard]] bool shares_slices() const override { return this->emit() == Emit::on_close; }
  [[nodiscard]] std::pair<std::int64_t, Timestamp> slice_at(Timestamp time) override {
    return {detail::slice_of(windows_, time), detail::plus(time, windows_.grace + Duration{1})};
  }
  void add_count(const Group& key, Window span, [[maybe_unused]] std::int64_t count) override {
    join(key, span, [&]([[maybe_unused]] Total& total, bool /*is_new*/) {
      if constexpr (std::same_as<Total, std::int64_t>) total += count;
    });
  }

  /// Makes one session of that span and those that it touches.
  template <class Add>
  void join(const Group& key, Window span, const Add& add_own) {
    Window joined = span;
    std::vector<std::pair<Window, Total>> parts;
    for (const auto& [session, total] : this->totals().fetch(
             key, span.start - windows_.gap, detail::plus(span.end, windows_.gap))) {
      // Its records have been given out, and `on_close` takes nothing back.
      if (this->is_final(session.window)) continue;
      parts.emplace_back(session.window, total);
      joined = {std::min(joined.start, session.window.start),
                std::max(joined.end, session.window.end)};
    }
    if (!this->admits(joined)) return;

    std::optional<Total> total = this->aggregator().initial;
    for (const auto& part : parts) {
      total ? this->aggregator().merge(*total, part.second) : void(total = part.second);
    }
    const bool is_new = !total;
    add_own(is_new ? total.emplace() : *total, is_new);

    const Total* replaced = nullptr;
    for (const auto& [window, part] : parts) {
      if (joined.start == joined.end) {
        replaced = &part;
        continue;
      }
      if (window != joined) this->totals().erase(key, window);
      this->publish({key, window}, nullptr, &part, window.end);
    }
    this->totals().put(key, joined, *total, joined.end);
    this->publish({key, joined}, &*total, replaced, joined.end);
  }

  Sessions windows_;
};

}  // namespace weir::stock

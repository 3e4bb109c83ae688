#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "weir/detail/window_totals.hpp"

namespace weir::stock {

/// Totals over sessions, dated with their end. A session that a record extends is erased first.
/// Give it the name of its store, whose retention must be at least the gap plus the grace, and 1 ms
/// more to emit on close. Null keys are dropped; null values are added.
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
        gap_{windows.gap} {}

 private:
  [[nodiscard]] Timestamp first_open(Timestamp closing) const override { return closing; }

  void add(const Group& key, const Value& value, Timestamp time) override {
    Window joined{time, time};
    std::vector<std::pair<Window, Total>> parts;
    for (const auto& [session, total] :
         this->totals().fetch(key, time - gap_, detail::plus(time, gap_))) {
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
    detail::fold(this->aggregator(), is_new ? total.emplace() : *total, is_new, key, value);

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

  Duration gap_;
};

}  // namespace weir::stock

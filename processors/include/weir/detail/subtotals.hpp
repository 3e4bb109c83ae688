#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string_view>
#include <utility>

#include "weir/context.hpp"
#include "weir/detail/name_index.hpp"
#include "weir/detail/undo.hpp"
#include "weir/stock/windows.hpp"

namespace weir::detail {

// A slice is a stretch of time whose records all fall in the same windows.

inline std::int64_t slice_of(Unit /*windows*/, Timestamp /*time*/) { return 0; }

/// Each advance has one start and one end of a window, which may be the same.
inline std::int64_t slice_of(const Shifted& windows, Timestamp time) {
  // Unsigned, since a record may be dated at the end of time.
  const auto number = [](Duration span) { return static_cast<std::uint64_t>(span.count()); };
  const std::uint64_t advance = number(windows.advance);
  const std::uint64_t since = number(time.time_since_epoch()) +
                              number(windows.advance - (windows.offset % windows.advance));
  const bool is_past_end = since % advance >= number(windows.size) % advance;
  return static_cast<std::int64_t>((2 * (since / advance)) + (is_past_end ? 1 : 0));
}

inline std::int64_t slice_of(const Hopping& windows, Timestamp time) {
  return slice_of(windows.offset_by(Duration{0}), time);
}

inline std::int64_t slice_of(const Sessions& windows, Timestamp time) {
  return time.time_since_epoch() / (windows.gap + Duration{1});
}

/// Totals that a step keeps in memory between two commits. The error policy can undo each change.
template <class Group, class Total>
class Subtotals {
 public:
  struct Subtotal {
    Group key;
    Total total;
    /// From its earliest record to its latest.
    Window span;
  };

  /// The subtotal of that name, for a record that is about to be added, and whether it is new.
  std::pair<Total&, bool> add(const Context& context, std::string_view name, const Group& key,
                              Timestamp time) {
    const auto [place, is_new] = places_.add(name);
    if (is_new) all_.push_back({key, {}, {time, time}});
    if (is_undoable(context)) keep_for_undo(context, place, is_new);
    auto& [own_key, total, span] = all_[place];
    span = {std::min(span.start, time), std::max(span.end, time)};
    return {total, is_new};
  }

  [[nodiscard]] bool is_full() const { return all_.size() >= most_subtotals; }
  [[nodiscard]] const std::deque<Subtotal>& all() const { return all_; }

  void clear(const Context& context) {
    if (all_.empty()) return;
    Subtotals before = std::exchange(*this, {});
    if (is_undoable(context))
      on_undo(context, [this, before = std::move(before)] { *this = before; });
  }

 private:
  static constexpr std::size_t most_subtotals = 65'536;

  void keep_for_undo(const Context& context, std::size_t place, bool is_new) {
    if (is_new) {
      return on_undo(context, [this] {
        places_.remove_last();
        all_.pop_back();
      });
    }
    on_undo(context, [this, place, before = all_[place]] { all_[place] = before; });
  }

  std::deque<Subtotal> all_;
  NameIndex places_;
};

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "weir/detail/big_endian.hpp"
#include "weir/detail/subtotals.hpp"

namespace weir::detail {

/// Counts records by key and slice of time ahead of their windows, so that a record costs one
/// lookup however many windows it falls in. The counts go to the windows before any of those closes
/// or is committed, so nobody can tell.
template <class Group>
class WindowCounts {
 public:
  using Add = std::function<void(const Group&, Window span, std::int64_t count)>;

  WindowCounts(Context& context, Add add) : context_{context}, add_{std::move(add)} {
    context.before_commit([this] { flush(); });
    // Nothing expires from the store before this has run.
    alarm_ = context.schedule(Timestamp::max(), Duration{1}, Clock::watermark,
                              [this](const Tick&) { flush(); });
  }
  WindowCounts(const WindowCounts&) = delete;
  WindowCounts& operator=(const WindowCounts&) = delete;
  ~WindowCounts() = default;

  /// `due` is the watermark at which a window may close that the record belongs in.
  void add(const Group& key, std::string_view bytes, std::int64_t slice, Timestamp time,
           Timestamp due) {
    name_.clear();
    append_big_endian(slice, name_.append(bytes));
    ++counts_.add(context_, name_, key, time).first;
    if (due < due_) set_due(due);
    if (counts_.is_full()) flush();
  }

  [[nodiscard]] bool is_due() const { return due_ <= context_.watermark(); }

  void flush() {
    for (const auto& [key, count, span] : counts_.all()) add_(key, span, count);
    counts_.clear(context_);
    if (is_undoable(context_)) on_undo(context_, [this, due = due_] { set_due(due); });
    set_due(Timestamp::max());
  }

 private:
  void set_due(Timestamp due) { alarm_.reschedule(due_ = due); }

  Context& context_;
  std::string name_;
  Add add_;
  Subtotals<Group, std::int64_t> counts_;
  Timestamp due_ = Timestamp::max();
  Schedule alarm_;
};

}  // namespace weir::detail

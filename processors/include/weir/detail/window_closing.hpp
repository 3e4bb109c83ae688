#pragma once

#include <algorithm>
#include <cstddef>

#include "weir/detail/own_time.hpp"
#include "weir/stock/aggregator.hpp"

namespace weir::detail {

/// When an aggregation's windows close and are emitted, whatever they hold.
class WindowClosing {
 public:
  WindowClosing(const WindowClosing&) = delete;
  WindowClosing& operator=(const WindowClosing&) = delete;

 protected:
  struct Forwarded {
    /// The closing time of the last window.
    Timestamp closed = no_time;
    bool is_all = true;
  };

  /// `delay` is how far the closing time is behind the processor's time.
  WindowClosing(Emit emit, Duration delay, bool includes_end);
  virtual ~WindowClosing();

  void init_closing(Context& context);

  /// Call it first for each record.
  void begin_record(Timestamp time) {
    time_.raise(time);
    closed_.raise(time_.get() - delay_);
    // Before any write, because one far ahead would expire them.
    if (emit_ == Emit::on_close) emit_closed(SIZE_MAX);
    is_late_ = false;
  }

  /// A closed window is counted as a drop.
  bool admits(Window window) {
    const Timestamp closed_at = closing_time(window);
    const Timestamp now =
        std::max(closed_.get(), emit_ == Emit::on_close ? emitted_.get() : no_time);
    if (now < closed_at || closed_at == Timestamp::max()) return true;
    is_late_ = true;
    context_->drop_late(now - closed_at + Duration{1});
    return false;
  }
  /// Whether a window that closes at that watermark can have closed, now or in an earlier run.
  [[nodiscard]] bool may_have_closed(Timestamp due) const {
    const Timestamp closed =
        std::max(closed_.get(), emit_ == Emit::on_close ? emitted_.get() : no_time);
    return due <= time_.watermark() || due - delay_ <= closed;
  }
  [[nodiscard]] bool is_final(Window window) const {
    return emit_ == Emit::on_close && closing_time(window) <= emitted_.get();
  }
  /// Whether the record has missed any of its windows.
  [[nodiscard]] bool is_late() const { return is_late_; }

  [[nodiscard]] Timestamp closing_time(Window window) const {
    return plus(window.end, Duration{includes_end_ ? 1 : 0});
  }

  /// The first place in the store, a time window's start or a session's end, that is still open at
  /// that closing time. No later result is dated before it.
  [[nodiscard]] virtual Timestamp first_open(Timestamp closing) const = 0;
  /// Those from one such place to another. Past `limit` rows, it stops once all that close together
  /// are out.
  virtual Forwarded forward_windows(Timestamp from, Timestamp to, std::size_t limit) = 0;
  virtual void forward_changed_windows() = 0;

 private:
  bool emit_closed(std::size_t limit);
  Forwarded forward_unemitted(Timestamp to, std::size_t limit);
  void close_up_to(Timestamp closing);

  Emit emit_;
  Duration delay_;
  bool includes_end_;
  bool is_late_ = false;
  Context* context_ = nullptr;
  OwnTime time_;
  /// It is saved, so that a build with a longer grace reopens no window.
  SavedTime closed_;
  /// The closing time up to which windows have been emitted.
  SavedTime emitted_;
};

}  // namespace weir::detail

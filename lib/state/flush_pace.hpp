#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "base/clock.hpp"

namespace weir::detail {

/// When to write gathered changes. The longer they wait, the more of them share a page; but a crash
/// replays them all. It reads no clock, so its answers can be compared with any reading.
class FlushPace {
 public:
  /// `gather` is the least time for which changes wait.
  explicit FlushPace(Duration gather) : gather_{gather} {}

  void on_change(Instant now) { dirty_since_ = dirty_since_.value_or(now); }
  void on_blocked(Instant now) { not_before_ = now + Duration{200}; }
  void on_flushed(Instant began, Instant now) {
    not_before_ = now;
    last_took_ = now - began;
    dirty_since_.reset();
  }

  [[nodiscard]] bool is_blocked(Instant now) const { return now < not_before_; }

  [[nodiscard]] Instant due(bool is_pressing) const {
    if (!dirty_since_) return Instant::max();
    const auto wait = std::clamp<Instant::duration>(10 * last_took_, gather_, 5 * gather_);
    return std::max(is_pressing ? *dirty_since_ : *dirty_since_ + wait, not_before_);
  }

 private:
  Duration gather_;
  std::optional<Instant> dirty_since_;
  Instant::duration last_took_{};
  Instant not_before_;
};

}  // namespace weir::detail

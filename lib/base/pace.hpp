#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace weir::detail {

/// Lets a call that repeats run one at a time, with a pause between.
class Pace {
 public:
  bool try_begin(Instant now) {
    if (now < next_) return false;
    next_ = Instant::max();
    return true;
  }
  void rest_until(Instant time) { next_ = time; }
  void hurry(Instant time) {
    if (next_ != Instant::max()) next_ = std::min(next_, time);
  }
  [[nodiscard]] Instant next() const { return next_; }

 private:
  Instant next_;
};

}  // namespace weir::detail

#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace weir::detail {

/// How a thread waits between tries: for pauses that double up to a limit, until a deadline.
class Retry {
 public:
  explicit Retry(Duration patience, Duration longest_pause = Duration{200})
      : deadline_{steady_now() + patience}, longest_pause_{longest_pause} {}

  /// False, at once, if time is up.
  bool pause() {
    if (steady_now() >= deadline_) return false;
    sleep_for(pause_);
    pause_ = std::min(2 * pause_, longest_pause_);
    return true;
  }

 private:
  Instant deadline_;
  Duration longest_pause_;
  Duration pause_ = std::max(longest_pause_ / 40, Duration{10});
};

}  // namespace weir::detail

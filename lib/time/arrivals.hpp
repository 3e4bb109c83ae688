#pragma once

#include <optional>
#include <utility>

#include "base/clock.hpp"

namespace weir::detail {

/// When records last came to a partition that others write, as its end shows. That decides whether
/// it counts as idle once it has nothing unread.
class Arrivals {
 public:
  /// What is going on in all the inputs that share the partition's time.
  struct Load {
    /// Their time is far behind the wall clock, so a loader or a mirror may be writing them.
    bool is_old = false;
    bool is_receiving = false;
    /// One of them has lately had its first records of this load, so others may be yet to come.
    bool is_filling = false;
  };
  static constexpr Duration far_behind = std::chrono::minutes{1};

  /// `before` is from the last look, when another process may have watched the partition.
  Arrivals(std::optional<Duration> idle_after, std::int64_t end, Load before, Instant now)
      : live_span_{idle_after.value_or(Duration{0})},
        load_span_{idle_after.value_or(std::chrono::seconds{30})},
        end_{end},
        last_{now},
        // A load may be under way that nobody has seen, which takes a second look.
        filling_until_{now + std::min<Duration>(load_span_, std::chrono::seconds{1})} {
    if (before.is_receiving) on_arrival(now);
  }

  void on_end(std::int64_t end, Load before, Instant now) {
    is_in_load_ = is_in_load_ && before.is_receiving;
    if (std::exchange(end_, end) != end) on_arrival(now);
  }

  [[nodiscard]] bool is_receiving(Instant now) const {
    return is_in_load_ && now - last_ < load_span_;
  }
  [[nodiscard]] bool is_filling(Instant now) const { return now < filling_until_; }
  [[nodiscard]] bool is_idle(Load load, Instant now) const {
    return now - last_ >= live_span_ && !(load.is_old && (load.is_filling || is_receiving(now)));
  }

 private:
  void on_arrival(Instant now) {
    last_ = now;
    if (!std::exchange(is_in_load_, true)) filling_until_ = now + load_span_;
  }

  Duration live_span_;
  Duration load_span_;
  std::int64_t end_;
  Instant last_;
  Instant filling_until_;
  bool is_in_load_ = false;
};

}  // namespace weir::detail

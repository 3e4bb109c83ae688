#pragma once

#include <string>
#include <string_view>

#include "base/log.hpp"

namespace weir::detail {

/// How late the records were that one processor has dropped.
class Lateness {
 public:
  void on_drop(Duration lateness, std::string_view setting) {
    if (lateness <= worst_) return;
    worst_ = lateness;
    setting_ = setting;
  }

  /// Whether to warn now: of the first drop, and then of each worse one, but not too often. A
  /// warning that had to wait is still due, so the last one always gives the worst.
  bool should_warn(Timestamp now, bool is_last_chance) {
    if (worst_ <= told_ || (!is_last_chance && !pace_.allows(now))) return false;
    told_ = worst_;
    return true;
  }

  [[nodiscard]] Duration worst() const { return worst_; }
  [[nodiscard]] const std::string& setting() const { return setting_; }

 private:
  Duration worst_ = Duration::min();
  Duration told_ = Duration::min();
  std::string setting_;
  Throttle pace_;
};

}  // namespace weir::detail

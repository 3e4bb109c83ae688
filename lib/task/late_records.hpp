#pragma once

#include <string>
#include <vector>

#include "base/log.hpp"
#include "weir/errors.hpp"
#include "weir/record.hpp"

namespace weir::detail {

/// A step's or a store's word that the present unit's record is too late for it.
struct LateRefusal {
  /// With nothing of the record but its place.
  [[nodiscard]] Failure failure() const;

  std::string_view refuser;
  Origin origin;
  /// Empty for a store, which only knows that a write has expired.
  std::optional<Duration> lateness = {};
  std::string setting = {};
  /// The step's `late` output has it.
  bool is_taken = false;
};

/// How late the records were that one processor has refused.
class Lateness {
 public:
  /// Whether it is the worst so far.
  bool on_refusal(Duration lateness) {
    if (lateness <= worst_) return false;
    worst_ = lateness;
    return true;
  }

  /// Whether to warn now: of the first, and then of each worse one, but not too often. A warning
  /// that had to wait is still due, so the last one always gives the worst.
  bool should_warn(Timestamp now, bool is_last_chance) {
    if (worst_ <= told_ || (!is_last_chance && !pace_.allows(now))) return false;
    told_ = worst_;
    return true;
  }

  [[nodiscard]] Duration worst() const { return worst_; }

  // Of the worst.
  std::string setting;
  std::string time_mover;

 private:
  Duration worst_ = Duration::min();
  Duration told_ = Duration::min();
  Throttle pace_;
};

}  // namespace weir::detail

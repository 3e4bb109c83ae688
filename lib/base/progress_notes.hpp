#pragma once

#include "base/clock.hpp"
#include "base/log.hpp"

namespace weir::detail {

/// Logs how far a long step has got, once a second.
class ProgressNotes {
 public:
  ProgressNotes(const Log& log, std::string doing, std::int64_t total)
      : log_{log}, doing_{std::move(doing)}, total_{total} {}

  void add(std::int64_t amount) {
    done_ += amount;
    if (steady_now() < next_) return;
    next_ = steady_now() + std::chrono::seconds{1};
    total_ > 0 ? log_.info("{}: {}%", doing_, std::min<std::int64_t>(100, 100 * done_ / total_))
               : log_.info("{}: {} so far", doing_, done_);
  }

 private:
  const Log& log_;
  std::string doing_;
  /// 0 if it is unknown.
  std::int64_t total_;
  std::int64_t done_ = 0;
  Instant next_ = steady_now() + std::chrono::seconds{1};
};

}  // namespace weir::detail

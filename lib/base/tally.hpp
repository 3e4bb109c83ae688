#pragma once

#include <mutex>

#include "weir/application.hpp"

namespace weir::detail {

/// A process's Totals. Tasks count on their own and add them here a batch at a time.
class Tally {
 public:
  void add(const Totals& more) {
    const std::scoped_lock lock{mutex_};
    totals_.read += more.read;
    totals_.written += more.written;
    for (const auto& [reason, count] : more.dropped) totals_.dropped[reason] += count;
  }

  [[nodiscard]] Totals totals() const {
    const std::scoped_lock lock{mutex_};
    return totals_;
  }

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

}  // namespace weir::detail

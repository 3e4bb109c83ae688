#pragma once

#include "base/locked.hpp"
#include "weir/application.hpp"

namespace weir::detail {

/// A process's Totals. Tasks count on their own and add them here a batch at a time.
class Tally {
 public:
  void add(const Totals& more) {
    const auto [lock, totals] = totals_.lock();
    totals.read += more.read;
    totals.written += more.written;
    for (const auto& [reason, count] : more.dropped) totals.dropped[reason] += count;
  }
  [[nodiscard]] Totals totals() const { return totals_.get(); }

 private:
  Locked<Totals> totals_;
};

}  // namespace weir::detail

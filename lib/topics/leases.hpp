#pragma once

#include <atomic>

#include "base/clock.hpp"

namespace weir::detail {

/// How long a process can count on its tasks, by its last status that came back through Kafka.
struct Leases {
  /// Until then no leader can have found it gone from the group.
  std::atomic<Instant> member_until = Instant::max();
  /// Nor can a standby have taken over. Queries and early output, which nothing fences, stop then.
  std::atomic<Instant> owner_until = Instant::max();
  /// For a snapshot, no commit begins before this.
  std::atomic<Instant> commits_from;
};

}  // namespace weir::detail

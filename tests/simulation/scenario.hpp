#pragma once

#include <cstdint>

namespace weir::simulation {

struct Scenario {
  std::uint64_t seed = 0;
  /// 200 processes and 2,000 tasks, in place of a few of each.
  bool is_large = false;
  bool can_fence = true;
};

/// How much of each kind of trouble a run has really met.
struct Report {
  std::int64_t faults = 0;
  std::int64_t plans = 0;
  /// Plans that lost to another leader's.
  std::int64_t rival_plans = 0;
  std::int64_t trimmed_records = 0;
  std::uint64_t fingerprint = 0;
};

/// Puts a cluster through faults, heals it, and waits for it to settle. Throws Violation.
Report run(const Scenario& scenario);

}  // namespace weir::simulation

#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weir::simulation {

struct Report {
  /// Empty if it has passed.
  std::string violation;
  std::string guarantee;
  /// What the run had, and how often each kind of fault struck.
  std::map<std::string, std::int64_t> counts;
  std::uint64_t fingerprint = 0;
};

/// Makes up a cluster, its input and its faults from a seed, runs them, and judges the result.
Report run_faults(std::uint64_t seed, bool is_logging);
/// The same, but on the way the input grows and the application is resharded.
Report run_reshard(std::uint64_t seed, bool is_logging);
/// The same for inputs or a changelog that are deleted and created again.
Report run_recreation(std::uint64_t seed, bool is_logging);
/// The same for a backlog and a random topology of timed steps, which must give a batch's result.
Report run_replay(std::uint64_t seed, bool is_logging);
/// The same, but a snapshot is taken on the way, from which it then runs to the end once more.
Report run_snapshot(std::uint64_t seed, bool is_logging);
/// Measures the coordination of that many processes: at their start, at rest, and in a rolling
/// restart.
Report run_at_scale(std::int32_t processes, bool is_logging);

}  // namespace weir::simulation

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "topology/blueprint.hpp"

namespace weir::detail {

using PartitionCounts = std::map<std::string, std::int32_t>;

inline constexpr std::string_view reshard_advice =
    "stop every process, and run this program once with --reshard";

struct Partitioning {
  /// Of the given topics, and of every repartition and changelog.
  PartitionCounts topics;
  /// By sub-topology.
  std::vector<std::int32_t> tasks;
};

/// Works out the internal topics' partitions from those of the inputs, among which may be
/// repartitions that are to stay as they are. Throws Error if topics that must be co-partitioned
/// are not.
Partitioning plan_partitions(const Blueprint& blueprint, PartitionCounts inputs);

/// The partitioning once some inputs have grown to `now`. Throws Error if keys would no longer meet
/// their state or the other side of a join.
Partitioning grow(const Blueprint& blueprint, Partitioning before, const PartitionCounts& now);

}  // namespace weir::detail

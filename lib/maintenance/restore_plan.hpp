#pragma once

#include "maintenance/start_choice.hpp"
#include "snapshot/snapshot.hpp"

namespace weir::detail::maintenance {

/// How a snapshot fits the topics of this cluster.
struct RestorePlan {
  /// Makes every refusal that it can, and changes nothing. With `is_resumed`, the topics that the
  /// topology reads back may hold what an earlier try has written.
  RestorePlan(Deployment& deployment, const Snapshot& snapshot,
              const std::map<std::string, StartChoice>& choices, bool is_resumed);

  /// Of the sources, as the state goes by them.
  PartitionCounts source_counts;
  Partitioning partitioning;
  bool needs_reshard = false;
  /// They still lack their lineages, and the ids and ends of the internal topics.
  Checkpoints tasks;
  /// Where those start that wait for the reshard, which tells them by their lack of a checkpoint.
  broker::Offsets new_partitions;
  /// The inputs that go on at the snapshot's offsets.
  std::set<std::string> unmoved;
  /// The topics that get the rows which were on their way.
  std::set<std::string> refilled;
};

}  // namespace weir::detail::maintenance

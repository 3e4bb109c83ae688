#pragma once

#include "kafka/clients.hpp"
#include "maintenance/reading.hpp"
#include "task/commit_metadata.hpp"
#include "topics/connection.hpp"

namespace weir::detail::maintenance {

/// A build of an application, and the cluster that holds its topics.
struct Deployment {
  /// Connects.
  Deployment(const Topology& topology, Config given);

  [[nodiscard]] broker::Clients& clients() const { return *kafka.clients; }
  [[nodiscard]] kafka::AdminClient& admin() const;
  /// Gives each topic that a pattern matches a source of its own.
  void expand_patterns() { blueprint = blueprint.expanded(topics); }
  /// The client ids in the group.
  [[nodiscard]] std::set<std::string> members() const;
  /// Empty if the application has never run.
  [[nodiscard]] cluster::LogView coordination_log() const;

  Config config;
  Blueprint blueprint;
  Connection kafka{config, blueprint};
  /// All of the cluster's, as they were at the start.
  PartitionCounts topics;
};

/// What the offsets say of each task of a sub-topology, by partition.
std::map<std::int32_t, InputPositions> positions_of(const Blueprint& blueprint,
                                                    const Subtopology& part,
                                                    const broker::CommittedOffsets& committed);

}  // namespace weir::detail::maintenance

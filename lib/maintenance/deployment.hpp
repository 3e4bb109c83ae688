#pragma once

#include "maintenance/reading.hpp"
#include "runtime/platform.hpp"
#include "topics/start_survey.hpp"
#include "topics/task_survey.hpp"
#include "topics/topic_admin.hpp"

namespace weir::detail::maintenance {

/// A build of an application, and the cluster that holds its topics.
struct Deployment {
  /// Connects.
  Deployment(const Topology& topology, Config given, Platform on = real_platform());

  /// Gives each topic that a pattern matches a source of its own.
  void expand_patterns() { blueprint = blueprint.expanded(all_topics); }
  /// Those that its tasks read, as far as they exist.
  [[nodiscard]] PartitionCounts input_topics() const;
  /// Lists the cluster's topics again.
  void review_topics();
  /// The client ids in the group.
  [[nodiscard]] std::set<std::string> members() const;
  /// Empty if the application has never run.
  [[nodiscard]] cluster::LogView coordination_log() const;

  Config config;
  Blueprint blueprint;
  Platform platform;
  std::unique_ptr<broker::Clients> clients;
  StopFlags stop;
  TopicCatalog catalog{blueprint};
  Manifest manifest{config.manifest_topic()};
  TopicAdmin topics{config, blueprint, *clients, catalog, stop};
  TaskSurveyor surveyor{config, blueprint, *clients, catalog, manifest};
  StartFacts facts;
  /// All of the cluster's, as they were last listed.
  PartitionCounts all_topics;
};

/// Those of one sub-topology.
Checkpoints tasks_in(const Checkpoints& all, std::int32_t subtopology);

}  // namespace weir::detail::maintenance

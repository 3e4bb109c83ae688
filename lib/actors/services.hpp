#pragma once

#include "actors/survey_queue.hpp"
#include "actors/task_gauge.hpp"
#include "actors/task_locator.hpp"
#include "partitioning/key_census.hpp"
#include "task/care.hpp"
#include "topics/leases.hpp"
#include "topics/task_survey.hpp"
#include "topics/topic_admin.hpp"

namespace weir::detail {

/// What outlives a process's actors. Each actor hands its parts only what they need of it.
struct Services {
  Services(const Topology& topology, Config settings)
      : blueprint{topology, settings.application_id}, config{fit(std::move(settings), blueprint)} {}

  const Blueprint blueprint;
  const Config config;
  TopicCatalog catalog{blueprint};
  Manifest manifest{config.manifest_topic()};
  KeyCensus census;
  Leases leases;
  StopFlags stop;
  Tally tally;
  Meter meter;
  TaskLocator locator;
  TaskGauges gauges;
  PurgeList purge_list;
  SurveyQueue surveys;
  /// Each is for its task alone, and stays where it is.
  Locked<std::map<TaskId, Care>> cares;
  std::atomic<std::size_t> local_copies = 0;
  std::atomic<bool> is_paused = false;
  /// Rises when an input may have been created again.
  std::atomic<std::uint64_t> input_doubts = 0;
  /// By sub-topology: until when a task of it counts as working off a backlog.
  std::vector<std::atomic<Instant>> backlogs_until{blueprint.subtopologies().size()};

  // These are set before any actor but the coordinator starts.
  RunGoal goal;
  StartFacts facts;
  /// What the state directory held then.
  std::map<TaskId, LocalMetadata> files;
  /// Those of another build, which its processes must have emptied once they have all gone.
  std::set<std::string> awaited_repartitions;
  std::unique_ptr<StateDirectory> directory;
  std::unique_ptr<broker::Clients> clients;
  std::unique_ptr<TopicAdmin> topics;
  std::unique_ptr<TaskSurveyor> surveyor;

 private:
  /// The state would count a topology's own aborted records.
  static Config fit(Config config, const Blueprint& blueprint) {
    for (std::size_t node = 0; node < blueprint.nodes().size(); ++node) {
      const NodeSpec& spec = blueprint.nodes()[node];
      if (spec.kind == NodeKind::sink &&
          (spec.pick_topic || blueprint.is_input(blueprint.topic(node))))
        config.read_committed = true;
    }
    return config;
  }
};

}  // namespace weir::detail

#include "maintenance/deployment.hpp"

#include "upgrade/commits.hpp"

namespace weir::detail::maintenance {
namespace {

Config for_short_reads(Config config) {
  if (config.bootstrap_servers.empty()) throw UsageError{"give --bootstrap-servers HOST:PORT"};
  // Each reader that starts waits for the fetch in flight, and nothing here is idle for long.
  config.clients.main_consumer.try_emplace("fetch.wait.max.ms", "5");
  config.clients.restore_consumer.try_emplace("fetch.wait.max.ms", "5");
  config.read_committed = true;
  return config;
}

}  // namespace

Deployment::Deployment(const Topology& topology, Config given, Platform on)
    : config{for_short_reads(std::move(given))},
      blueprint{topology, config.application_id},
      platform{std::move(on)},
      clients{platform.connect(config)} {
  topics.await_broker();
  all_topics = retrying([&] { return clients->admin().list_topics(timeout); });
}

std::set<std::string> Deployment::members() const {
  return retrying([&] { return clients->admin().describe_group(config.application_id).members; });
}

cluster::LogView Deployment::coordination_log() const {
  if (!all_topics.contains(config.coordination_topic())) return {};
  return read_coordination_log(*clients, config.coordination_topic());
}

Checkpoints Deployment::checkpoints(const broker::CommittedOffsets& committed) const {
  std::map<TaskId, broker::CommittedOffsets> by_task;
  for (std::int32_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint.topic(source);
      for (auto each = committed.lower_bound({topic, 0});
           each != committed.end() && each->first.topic == topic; ++each)
        by_task[{index, each->first.partition}].insert(*each);
    }
    ++index;
  }
  Checkpoints tasks;
  for (const auto& [task, offsets] : by_task) tasks[task] = upgrade::read_checkpoint(offsets);
  return tasks;
}

void Deployment::load_manifest() {
  if (all_topics.contains(manifest.place().topic)) {
    scan_all(*clients, manifest.place()).for_each([&](const auto& record) {
      manifest.take(record);
    });
  }
  manifest.on_loaded();
}

Checkpoints tasks_in(const Checkpoints& all, std::int32_t subtopology) {
  return {all.lower_bound({subtopology, 0}), all.lower_bound({subtopology + 1, 0})};
}

}  // namespace weir::detail::maintenance

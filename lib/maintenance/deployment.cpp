#include "maintenance/deployment.hpp"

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
  review_topics();
}

void Deployment::review_topics() {
  all_topics = retrying([&] { return clients->admin().list_topics(timeout); });
}

PartitionCounts Deployment::input_topics() const {
  PartitionCounts inputs;
  for (const std::size_t source : blueprint.time_graph().sources_in_order()) {
    for (const auto& [topic, count] : all_topics) {
      if (blueprint.reads(source, topic)) inputs[topic] = count;
    }
  }
  return inputs;
}

std::set<std::string> Deployment::members() const {
  return retrying([&] { return clients->admin().describe_group(config.application_id).members; });
}

cluster::LogView Deployment::coordination_log() const {
  if (!all_topics.contains(config.coordination_topic())) return {};
  return read_coordination_log(*clients, config.coordination_topic());
}

Checkpoints tasks_in(const Checkpoints& all, std::int32_t subtopology) {
  return {all.lower_bound({subtopology, 0}), all.lower_bound({subtopology + 1, 0})};
}

}  // namespace weir::detail::maintenance

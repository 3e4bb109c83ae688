#include "maintenance/deployment.hpp"

#include "topics/topic_setup.hpp"

namespace weir::detail::maintenance {

Deployment::Deployment(const Topology& topology, Config given)
    : config{std::move(given)}, blueprint{topology, config.application_id} {
  if (config.bootstrap_servers.empty()) throw UsageError{"give --bootstrap-servers HOST:PORT"};
  // Each reader that starts waits for the fetch in flight, and nothing here is idle for long.
  config.clients.main_consumer.try_emplace("fetch.wait.max.ms", "5");
  config.clients.restore_consumer.try_emplace("fetch.wait.max.ms", "5");
  kafka.clients = std::make_unique<kafka::KafkaClients>(config);
  await_broker(kafka);
  topics = retrying([&] { return admin().list_topics(timeout); });
}

kafka::AdminClient& Deployment::admin() const {
  return dynamic_cast<kafka::KafkaClients&>(clients()).admin();
}

std::set<std::string> Deployment::members() const {
  return retrying([&] { return admin().describe_group(config.application_id).members; });
}

cluster::LogView Deployment::coordination_log() const {
  if (!topics.contains(config.coordination_topic())) return {};
  return read_coordination_log(clients(), config.coordination_topic());
}

std::map<std::int32_t, InputPositions> positions_of(const Blueprint& blueprint,
                                                    const Subtopology& part,
                                                    const broker::CommittedOffsets& committed) {
  std::map<std::int32_t, InputPositions> tasks;
  for (const std::size_t source : part.sources) {
    const std::string& topic = blueprint.topic(source);
    for (auto each = committed.lower_bound({topic, 0});
         each != committed.end() && each->first.topic == topic; ++each) {
      tasks[each->first.partition][topic] = {each->second.offset,
                                             decode_commit_metadata(each->second.metadata)};
    }
  }
  return tasks;
}

}  // namespace weir::detail::maintenance

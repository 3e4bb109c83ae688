#include "maintenance/reading.hpp"

namespace weir::detail::maintenance {

std::vector<TopicPartition> places_of(const std::map<std::string, std::int32_t>& topics) {
  std::vector<TopicPartition> places;
  for (const auto& [topic, count] : topics) {
    for (std::int32_t partition = 0; partition < count; ++partition)
      places.push_back({topic, partition});
  }
  return places;
}

broker::Offsets edges_of(broker::Clients& clients, const std::vector<TopicPartition>& places,
                         broker::Edge edge) {
  return retrying([&] { return clients.admin().list_offsets(places, edge, timeout); });
}

broker::CommittedOffsets committed_in(broker::Clients& clients,
                                      std::map<std::string, std::int32_t> topics) {
  std::erase_if(topics, [](const auto& topic) { return topic.first.starts_with("__"); });
  if (topics.empty()) return {};
  return retrying([&] { return clients.group().committed(places_of(topics), timeout); });
}

void delete_topics(broker::Admin& admin, const std::vector<std::string>& topics) {
  retrying([&] {
    admin.delete_topics(topics, 5 * timeout);
    const auto left = admin.list_topics(timeout);
    if (std::ranges::any_of(topics, [&](const auto& topic) { return left.contains(topic); }))
      throw broker::KafkaError{"the topics are not yet deleted; run this again", true};
  });
}

cluster::LogView read_coordination_log(broker::Clients& clients, const std::string& topic) {
  cluster::LogView log;
  const TopicPartition place{topic, 0};
  PartitionScan{
      clients.coordination(), place, edges_of(clients, {place}, broker::Edge::start).at(place),
      retrying([&] { return clients.coordination().readable_ends({place}, timeout); }).at(place)}
      .for_each([&](const InputRecord& record) {
        const auto decoded = cluster::decode_log_record(record.value.value_or(""));
        if (!decoded) return;
        if (const auto* plan = std::get_if<cluster::SharedPlan>(&*decoded))
          log.add(*plan, record.offset);
        if (const auto* status = std::get_if<cluster::SharedStatus>(&*decoded))
          log.add(*status, steady_now());
      });
  return log;
}

}  // namespace weir::detail::maintenance

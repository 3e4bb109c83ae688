#include "session.hpp"

#include <fmt/format.h>

namespace weir::detail::tool {

Session::Session(const Config& config) : config_{config}, clients_{config} {
  try {
    topics_ =
        retrying([&] { return kafka::list_topics(admin(), timeout); }, config.startup_timeout);
  } catch (const broker::KafkaError& error) {
    const std::string problem = clients_.last_problem();
    throw Error{fmt::format("cannot reach a Kafka broker at {}: {}", config.bootstrap_servers,
                            problem.empty() ? error.what() : problem)};
  }
}

std::set<std::string> Session::members() {
  return retrying([&] { return admin().describe_group(id()).members; });
}

broker::CommittedOffsets Session::committed() {
  std::vector<TopicPartition> all;
  for (const auto& [topic, count] : topics_) {
    if (topic.starts_with("__")) continue;
    for (std::int32_t partition = 0; partition < count; ++partition)
      all.push_back({topic, partition});
  }
  if (all.empty()) return {};
  return retrying([&] { return clients_.group().committed(all, timeout); });
}

}  // namespace weir::detail::tool

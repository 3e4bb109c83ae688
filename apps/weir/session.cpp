#include "session.hpp"

#include <fmt/format.h>

namespace weir::detail::tool {

Session::Session(const Config& config) : config_{config}, clients_{config} {
  try {
    topics_ = retrying([&] { return admin().list_topics(timeout); }, config.startup_timeout);
  } catch (const broker::KafkaError& error) {
    const std::string problem = clients_.last_problem();
    throw Error{fmt::format("cannot reach a Kafka broker at {}: {}", config.bootstrap_servers,
                            problem.empty() ? error.what() : problem)};
  }
}

std::set<std::string> Session::members() {
  return retrying([&] { return admin().describe_group(id()).members; });
}

}  // namespace weir::detail::tool

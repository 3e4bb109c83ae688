#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "contract.hpp"
#include "kafka/clients.hpp"

namespace weir::contract {

std::string address() {
  const char* given = secure_getenv("WEIR_TEST_BROKER");
  if (given == nullptr) throw Error{"set WEIR_TEST_BROKER to a broker's address"};
  return given;
}

std::unique_ptr<detail::broker::Clients> connect(const detail::Config& config) {
  return std::make_unique<detail::kafka::KafkaClients>(config);
}

void delete_topic(detail::broker::Clients& clients, const std::string& name) {
  clients.admin().delete_topics({name}, std::chrono::seconds{30});
}

TEST_CASE("a request that times out while its coordinator is looked up leaves the client whole") {
  using namespace std::chrono_literals;
  const detail::Config config =
      detail::make_config({{"application.id", "impatient"}, {"bootstrap.servers", address()}}, {});
  for (int round = 0; round < 20; ++round) {
    const auto clients = connect(config);
    for (int group = 0; group < 20; ++group)
      clients->admin().try_to_delete_group("impatient-" + std::to_string(group), 1ms);
    // In the other rounds the client ends with requests under way.
    if (round % 2 == 0) CHECK_NOTHROW(clients->admin().list_topics(30s));
  }
}

}  // namespace weir::contract

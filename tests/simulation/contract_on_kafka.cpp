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

}  // namespace weir::contract

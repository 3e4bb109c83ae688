#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "contract.hpp"
#include "memory_clients.hpp"

namespace weir::contract {
namespace {

simulation::MemoryBroker* server = nullptr;

}  // namespace

std::string address() { return "memory"; }

std::unique_ptr<detail::broker::Clients> connect(const detail::Config& config) {
  return simulation::connect(*server, simulation::scheduler().outside(), config);
}

void delete_topic(detail::broker::Clients& /*clients*/, const std::string& name) {
  server->delete_topic(name);
}

}  // namespace weir::contract

int main(int argc, char** argv) try {
  using namespace weir::simulation;
  Scheduler time{1, false};
  MemoryBroker server{24h};
  weir::contract::server = &server;
  std::optional<int> status;
  time.start_thread(time.outside(), [&] { status = doctest::Context{argc, argv}.run(); });
  time.run_until([&] { return status.has_value(); }, 1h);
  return status.value();
} catch (const std::exception& error) {
  static_cast<void>(std::puts(error.what()));
  return 2;
}

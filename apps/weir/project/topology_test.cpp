#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "topology.hpp"

#include <doctest/doctest.h>

#include "weir/test_driver.hpp"

TEST_CASE("a key's count goes on after a restart") {
  const weir::Topology topology = make_topology();
  weir::TestDriver driver{topology, {.partitions = 4}};
  auto events = driver.topic("events", weir::serde::string, weir::serde::string);
  auto counts = driver.topic("event-counts", weir::serde::string, weir::serde::int64);

  events.write("a", "x");
  events.write("b", "x");
  driver.restart();
  events.write("a", "y");

  const auto written = counts.read();
  REQUIRE(written.size() == 3);
  CHECK(written.back().key == "a");
  CHECK(written.back().value == 2);
}

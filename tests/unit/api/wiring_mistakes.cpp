// A mistake in a program is never silent.

#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

class Sort final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;
  Output<std::string, std::string> refused;

  explicit Sort(std::optional<TextStore> /*unused*/ = {}) {}
  void process(const Record& /*record*/) override {}
};

class Remember final : public Processor<std::string, std::string> {
 public:
  explicit Remember(ReadOnlyStore<std::string, std::string> /*unused*/) {}
  void process(const Record& /*record*/) override {}
};

using Words = Stream<std::string, std::string>;

std::string warnings_of(const std::function<void(Topology&, const Words&)>& wire) {
  Topology topology;
  wire(topology, stream(topology, "in", serde::string, serde::string));
  std::string log;
  const TestDriver driver{topology, {.partitions = 3, .handlers = log_to(log)}};
  return log;
}

constexpr auto value_as_key = [](const std::string&, const std::string& value) { return value; };
constexpr auto any_record = [](const std::string&, const std::string&) { return true; };

TEST_SUITE_BEGIN("wiring mistakes");

TEST_CASE("an output that nothing is connected to gets one warning that names its node") {
  const std::string log = warnings_of([](Topology& topology, const Words& in) {
    text_sink(topology, topology.processor<Sort>("sorter", in.flow()).output());
  });
  CHECK(log == Mentions{"sorter", "output 2", "discard"});
  CHECK(std::ranges::count(log, '\n') == 1);
  CHECK(warnings_of([](Topology&, const Words&) {}) == Mentions{"source 'in'"});
  CHECK(warnings_of([](Topology&, const Words& in) { static_cast<void>(in.filter(any_record)); }) ==
        Mentions{"filter-1"});
  CHECK(warnings_of([](Topology&, const Words& in) { in.group_by_key().count("totals"); }) ==
        Mentions{"totals"});
}

TEST_CASE("outputs that stock steps need not use get no warning") {
  CHECK(warnings_of([](Topology& topology, const Words& in) {
          in.filter_not(any_record).for_each([](const auto&, const auto&) {});
          in.group_by_key().count("asked", {.store = {.queryable = true}});
          in.group_by_key()
              .windowed_by(Tumbling{1s, 0s})
              .count("seconds")
              .to("out", serde::windowed(serde::string, 1s), serde::int64);
          in.join("joined", table(topology, "rows", "rows", serde::string, serde::string),
                  value_as_key)
              .to("pairs", serde::string, serde::string);
        }).empty());
}

TEST_CASE("a changed key may meet a store behind a repartition, or a global one") {
  CHECK(warnings_of([](Topology& topology, const Words& in) {
          const auto rekeyed = in.select_key(value_as_key);
          rekeyed.repartition("moved").process<Remember>("keeper", text_store(topology));
          rekeyed.process<Remember>(
              "reader", topology.global_store("all", "all", serde::string, serde::string));
        }).empty());
}

TEST_CASE("a program can say that it means such wiring") {
  CHECK(warnings_of([](Topology& topology, const Words& in) {
          const auto sorter = topology.processor<Sort>("sorter", in.flow());
          topology.discard(topology.merge(sorter.output(), sorter.output(&Sort::refused)));
          in.select_key(value_as_key)
              .mark_as_partitioned()
              .process<Remember>("keeper", text_store(topology));
        }).empty());
}

TEST_CASE("the test driver refuses to read a topic that the topology does not have") {
  Rig rig{pipe_topology()};
  CHECK(error_of<UsageError>([&] { text_topic(rig.driver, "uot").read(); }) == Mentions{"uot"});
  CHECK(rig.out.read().empty());
}

TEST_CASE("the test driver honours idle.advance.ms, also behind a repartition") {
  Topology topology;
  stream(topology, "in", serde::string, serde::string)
      .group_by(value_as_key)
      .windowed_by(Tumbling{10s, 0s})
      .count("counts", {.emit = Emit::on_close})
      .to("out", serde::windowed(serde::string, 10s), serde::int64);
  TestDriver driver{topology, {.settings = {{"idle.advance.ms", "20000"}}}};
  auto out = driver.topic("out", serde::windowed(serde::string, 10s), serde::int64);
  text_topic(driver, "in").write("k", "v", at(1000));
  driver.advance(19s);
  CHECK(out.read().empty());
  driver.advance(1s);
  CHECK(pairs(out) == Lines{"v[0,10000]=1"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test

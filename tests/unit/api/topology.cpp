#include "support.hpp"
#include "weir/queries.hpp"

namespace weir::api_test {
namespace {

/// Why the topology is refused, whether as it is built or as it is put to use.
std::string refusal(const std::function<void(Topology&)>& build) {
  return error_of<UsageError>([&] {
    Topology topology;
    build(topology);
    const TestDriver driver{topology};
  });
}

Node<Plain> add_step(Topology& topology, const std::string& name, const TextFlow& input) {
  return topology.processor<Plain>(name, input, Plain::Script{});
}

void connect(Topology& topology, const Store<TextStore>& store) {
  topology.processor<Stateful>("step", text_source(topology), Stateful::Script{}, store);
}

TEST_SUITE_BEGIN("topology");

TEST_CASE("a name may be used only once") {
  CHECK(refusal([](Topology& topology) {
          const auto in = text_source(topology);
          add_step(topology, "twin", in);
          add_step(topology, "twin", in);
        }) == Mentions{"twin"});
  CHECK(refusal([](Topology& topology) {
          const auto in = text_source(topology);
          topology.processor<Stateful>("a", in, Stateful::Script{}, text_store(topology, "twin"));
          topology.processor<Stateful>("b", in, Stateful::Script{}, text_store(topology, "twin"));
        }) == Mentions{"twin"});
  CHECK(refusal([](Topology& topology) {
          const auto in = text_source(topology);
          text_sink(topology, topology.repartition("twin", in, serde::string, serde::string), "a");
          text_sink(topology, topology.repartition("twin", in, serde::string, serde::string), "b");
        }) == Mentions{"twin"});
}

TEST_CASE("names hold only what a topic name may") {
  for (const std::string name : {"", "two words", "a/b", "caf\xc3\xa9"}) {
    CAPTURE(name);
    CHECK(refusal([&](Topology& topology) { text_sink(topology, text_source(topology, name)); }) ==
          Mentions{name});
    CHECK(refusal([&](Topology& topology) { text_sink(topology, text_source(topology), name); }) ==
          Mentions{name});
    CHECK(refusal([&](Topology& topology) { add_step(topology, name, text_source(topology)); }) ==
          Mentions{name});
    CHECK(refusal([&](Topology& topology) { connect(topology, text_store(topology, name)); }) ==
          Mentions{name});
    CHECK(refusal([&](Topology& topology) {
            text_sink(topology, topology.repartition(name, text_source(topology), serde::string,
                                                     serde::string));
          }) == Mentions{name});
  }

  Topology topology;
  connect(topology, text_store(topology, "Az09._-"));
  CHECK_NOTHROW(TestDriver{topology});
}

TEST_CASE("a store whose changelog's name would be too long for Kafka is refused") {
  CHECK(refusal([](Topology& topology) {
          connect(topology, text_store(topology, std::string(240, 's')));
        }) == Mentions{"ssssssss"});
}

TEST_CASE("a topic may be read only once") {
  CHECK(refusal([](Topology& topology) {
          text_sink(topology, text_source(topology, "views"), "a");
          text_sink(topology, text_source(topology, "views"), "b");
        }) == Mentions{"views"});
  CHECK(refusal([](Topology& topology) {
          using Lookup = Step<ReadOnlyStore<std::string, std::string>>;
          const auto table = topology.global_store("table", "views", serde::string, serde::string);
          topology.processor<Lookup>("step", text_source(topology, "views"), Lookup::Script{},
                                     table);
        }) == Mentions{"views"});
}

TEST_CASE("a store that no processor uses is refused") {
  CHECK(refusal([](Topology& topology) {
          text_sink(topology, text_source(topology));
          text_store(topology, "forgotten");
        }) == Mentions{"forgotten"});
}

TEST_CASE("a cycle is refused") {
  CHECK(refusal([](Topology& topology) {
          const auto head = add_step(topology, "head", text_source(topology));
          head.input(add_step(topology, "tail", head.output()).output(), &Plain::process);
        }) == Mentions{"head"});
  CHECK(refusal([](Topology& topology) {
          const auto loop = add_step(topology, "loop", text_source(topology));
          loop.input(loop.output(), &Plain::process);
        }) == Mentions{"loop"});
}

TEST_CASE("flows and stores of another topology are refused") {
  Topology other;
  const auto flow = text_source(other, "foreign");
  const auto store = text_store(other);
  Topology topology;
  const auto in = text_source(topology);
  const auto node = add_step(topology, "node", in);

  CHECK_THROWS_AS(text_sink(topology, flow), UsageError);
  CHECK_THROWS_AS(add_step(topology, "a", flow), UsageError);
  CHECK_THROWS_AS(topology.merge(in, flow), UsageError);
  CHECK_THROWS_AS(topology.merge(flow, in), UsageError);
  CHECK_THROWS_AS(topology.repartition("b", flow, serde::string, serde::string), UsageError);
  CHECK_THROWS_AS(node.input(flow, &Plain::process), UsageError);
  CHECK_THROWS_AS(topology.processor<Stateful>("c", in, Stateful::Script{}, store), UsageError);
}

TEST_CASE("a store of another topology cannot be read") {
  Topology other;
  const auto foreign = other.key_value_store("store", serde::int64, serde::int64);
  Topology topology;
  connect(topology, topology.byte_store("store", {.queryable = true}));

  TestDriver driver{topology};
  CHECK(error_of<UsageError>([&] { driver.store(foreign); }) == Mentions{"another topology"});
  const Application application{topology,
                                {{"application.id", "a"}, {"bootstrap.servers", "localhost"}}};
  CHECK(error_of<UsageError>([&] { std::ignore = Queries{application}.get(foreign, 1); }) ==
        Mentions{"another topology"});
}

TEST_CASE("a topology needs a source") {
  CHECK(refusal([](Topology&) {}) == Mentions{"source"});
}

TEST_CASE("impossible options are refused with the name that they were given for") {
  const auto windows = [](WindowLayout layout, const StoreOptions& options = {}) {
    return refusal([&](Topology& topology) {
      using Windowing = Step<WindowStore<std::string, std::string>>;
      topology.processor<Windowing>(
          "step", text_source(topology), Windowing::Script{},
          topology.window_store("spans", serde::string, serde::string, layout, options));
    });
  };
  CHECK(windows({.size = 10s, .retention = 9s}) == Mentions{"spans"});
  CHECK(windows({.size = -1s, .retention = 9s}) == Mentions{"spans"});
  CHECK(windows({.size = 1s, .retention = 9s}, {.time_to_live = 1s}) == Mentions{"spans"});
  CHECK(refusal([](Topology& topology) {
          connect(topology, text_store(topology, "brief", {.time_to_live = -1s}));
        }) == Mentions{"brief"});
  CHECK(refusal([](Topology& topology) {
          text_sink(topology, topology.repartition("moved", text_source(topology), serde::string,
                                                   serde::string, {.partitions = 0}));
        }) == Mentions{"moved"});
}

TEST_CASE("the description names every topic, node and store") {
  using Lookup = Step<ReadOnlyStore<std::string, std::string>>;
  Topology topology;
  const auto rates = topology.global_store("rates", "rate-feed", serde::string, serde::string);
  const auto priced = topology.processor<Lookup>("pricer", text_source(topology, "orders"),
                                                 Lookup::Script{}, rates);
  const auto keyed = topology.repartition("by-shop", priced.output(), serde::string, serde::string);
  const auto summed = topology.processor<Stateful>("adder", keyed, Stateful::Script{},
                                                   text_store(topology, "totals"));
  text_sink(topology, summed.output(), "reports");
  CHECK(topology.describe() == Mentions{"orders", "rates", "rate-feed", "pricer", "by-shop",
                                        "adder", "totals", "reports"});
}

TEST_CASE("a driver runs its own copy of the topology") {
  Topology topology;
  const auto in = text_source(topology);
  text_sink(topology, in);
  Rig first{topology};
  text_sink(topology, in, "more");
  Rig second{topology};

  first.driver.restart();
  first.in.write("k", "1");
  second.in.write("k", "2");
  CHECK(pairs(first.out) == Lines{"k=1"});
  CHECK(pairs(text_topic(second.driver, "more")) == Lines{"k=2"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace weir::api_test

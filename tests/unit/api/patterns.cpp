#include "config/config.hpp"
#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

Topology counting_matches(const std::string& pattern) {
  Topology topology;
  stream(topology, TopicPattern{pattern}, serde::string, serde::string)
      .group_by_key()
      .count("counts")
      .to("out", serde::string, serde::int64);
  return topology;
}

}  // namespace

TEST_CASE("a pattern reads every topic whose whole name matches, across restarts") {
  TestDriver driver{counting_matches(R"(orders\.\w+)"), {.partitions = 2}};
  auto out = driver.topic("out", serde::string, serde::int64);
  text_topic(driver, "orders.eu").write("a", "");
  text_topic(driver, "orders.us").write("a", "");
  driver.restart();
  text_topic(driver, "orders.eu").write("a", "");
  CHECK(pairs(out) == Lines{"a=1", "a=2", "a=3"});
  for (const char* other : {"old-orders.eu", "orders.eu-old"})
    CHECK_THROWS_AS(text_topic(driver, other).write("a", ""), UsageError);
}

TEST_CASE("a record's origin is its own topic") {
  Topology topology;
  const Plain::Script script{.process = [](Plain& step, const Text& record) {
    step.out.forward(std::string{record.origin().topic}, show(record.origin().offset));
  }};
  const auto in = topology.source(TopicPattern{"in.*"}, serde::string, serde::string);
  text_sink(topology, topology.processor<Plain>("step", in, script).output());
  Rig rig{topology};
  rig.in.write("", "");
  text_topic(rig.driver, "in-2").write("", "");
  rig.in.write("", "");
  CHECK(pairs(rig.out) == Lines{"in=0", "in-2=0", "in=1"});
}

TEST_CASE("a pattern leaves out internal topics, and must not match a named one") {
  TestDriver driver{counting_matches("(?!out$).*")};
  for (const char* internal :
       {"test-counts-changelog", "test-coordination", "test-heartbeats", "__consumer_offsets"})
    CHECK_THROWS_AS(text_topic(driver, internal).write("a", ""), UsageError);
  CHECK(error_of<UsageError>([] { TestDriver{counting_matches(".*")}; }) ==
        Mentions{"/.*/", "'out'"});
  CHECK(error_of<UsageError>([] { counting_matches("orders("); }) == Mentions{"orders("});
}

TEST_CASE("auto.offset.reset takes a duration as Java writes one") {
  const auto reset = [](const std::string& value) {
    return detail::make_config({{"application.id", "a"}, {"auto.offset.reset", value}}, {})
        .offset_reset;
  };
  CHECK(std::get<Duration>(reset("by_duration:PT1H30M")) == 90min);
  CHECK(std::get<Duration>(reset("by_duration:P2D")) == 48h);
  CHECK(std::get<Duration>(reset("by_duration:p1dt0.5s")) == 24h + 500ms);
  for (const char* wrong : {"by_duration:", "by_duration:P", "by_duration:PT", "by_duration:1h",
                            "by_duration:PT-1H", "by_duration:P1M"}) {
    CAPTURE(wrong);
    CHECK(error_of<UsageError>([&] { reset(wrong); }) == Mentions{"by_duration:PT12H"});
  }
}

}  // namespace weir::api_test

#include <map>
#include <random>

#include "support.hpp"

namespace weir::api_test {
namespace {

/// Tells each record with the rules that are in force.
class Judge final : public Processor<std::string, std::string> {
 public:
  Output<std::string, std::string> out;

  explicit Judge(TextStore rules) : rules_{rules} {}

  void process(const Record& record) override {
    out.forward(record.value(), rules_.get("a").value_or("-") + rules_.get("b").value_or("-"));
  }
  void on_rule(const Record& rule) { rules_.put(rule.key(), rule.value()); }

 private:
  TextStore rules_;
};

Topology judging(std::optional<std::int32_t> partitions) {
  Topology topology;
  TextFlow events = text_source(topology);
  if (partitions)
    events = topology.repartition("spread", events, serde::string, serde::string,
                                  {.partitions = partitions});
  const auto judge = topology.processor<Judge>("judge", events, topology.byte_store("rules"));
  judge.input(topology.broadcast("all", text_source(topology, "rules")), &Judge::on_rule);
  text_sink(topology, judge.output());
  return topology;
}

}  // namespace

TEST_SUITE_BEGIN("broadcasts");

TEST_CASE("a rule applies from its own time in every task, live and in any replay") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto count = [&] { return static_cast<std::int32_t>(1 + (random() % 5)); };
    const Topology topology = judging(seed % 3 == 0 ? std::optional{count()} : std::nullopt);
    TestOptions options{.partitions = count()};
    if (seed % 4 != 0) options.replay_seed = seed;
    TestDriver driver{topology, options};
    auto rules = text_topic(driver, "rules");
    auto events = text_topic(driver, "in");
    std::map<std::string, std::string> in_force{{"a", "-"}, {"b", "-"}};
    Lines expected;
    for (int time = 0; time < 40; ++time) {
      for (auto left = random() % 3; left > 0; --left) {
        const std::string name = random() % 2 == 0 ? "a" : "b";
        rules.write(name, in_force[name] = show(static_cast<int>(random() % 1000)), at(time));
      }
      for (auto left = random() % 4; left > 0; --left) {
        const std::string id = show(std::ssize(expected));
        events.write(show(static_cast<int>(random() % 9)), id, at(time));
        expected.push_back(id + "=" + in_force["a"] + in_force["b"]);
      }
      if (time == 20 && seed % 2 == 0) driver.restart();
    }
    // No record is left waiting for a later one.
    REQUIRE(sorted(pairs(text_topic(driver, "out"))) == sorted(expected));
  }
}

TEST_CASE("a rule that is dated ahead waits for its time") {
  const Topology topology = judging(std::nullopt);
  const Timestamp now = at(1'700'000'000'000);
  TestDriver driver{topology, {.partitions = 2, .wall_time = now}};
  text_topic(driver, "rules").write("a", "1", now + 1h);
  text_topic(driver, "in").write("k", "before");
  driver.advance(1h);
  text_topic(driver, "in").write("k", "after");
  CHECK(pairs(text_topic(driver, "out")) == Lines{"before=--", "after=1-"});
}

TEST_CASE("a broadcast of a processor's output needs serdes") {
  Topology topology;
  const auto made =
      topology.processor<Plain>("make", text_source(topology), Plain::Script{}).output();
  CHECK(error_of<UsageError>([&] { topology.broadcast("all", made); }) ==
        Mentions{"'all'", "serdes"});
}

TEST_SUITE_END();

}  // namespace weir::api_test

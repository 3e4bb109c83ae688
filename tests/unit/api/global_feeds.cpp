#include "support.hpp"
#include "weir/fluent.hpp"

namespace weir::api_test {
namespace {

/// Counts the records of each value.
class CountValues final : public Processor<Bytes, std::string> {
 public:
  explicit CountValues(KeyValueStore<std::string, std::int64_t> counts, bool schedules = false)
      : counts_{counts}, schedules_{schedules} {}

  void init(Context& context) override {
    if (schedules_) context.schedule(1s, Clock::wall);
  }
  void process(const Record& record) override {
    counts_.update(record.value(), [](std::int64_t& count) { ++count; });
    if (record.key() == "bad") throw Error{"bad key"};
  }

 private:
  KeyValueStore<std::string, std::int64_t> counts_;
  bool schedules_;
};

auto add_value_counts(Topology& topology, bool schedules = false) {
  return topology.global_store<CountValues>("counts", "votes", serde::nullable(serde::string),
                                            serde::string, serde::string, serde::int64, {},
                                            schedules);
}

}  // namespace

TEST_CASE("a processor fills a global store, and sees each record once") {
  Topology topology;
  const auto counts = add_value_counts(topology);
  stream(topology, "in", serde::string, serde::string)
      .join(
          counts, [](const std::string& key, const auto&) { return key; },
          [](const auto&, std::int64_t count) { return show(count); })
      .to("out", serde::string, serde::string);
  Rig rig{topology, {.partitions = 3}};
  auto votes = raw_topic(rig.driver, "votes");
  votes.write("x", "yes");
  votes.write(std::nullopt, "yes");
  rig.in.write("yes", "");
  rig.driver.restart();
  votes.write("y", "yes");
  rig.in.write("yes", "");
  CHECK(pairs(rig.out) == Lines{"yes=2", "yes=3"});
}

TEST_CASE("a topology may have global stores alone") {
  Topology topology;
  const auto plain = topology.global_store("plain", "rows", serde::string, serde::string);
  const auto counts = add_value_counts(topology);
  TestDriver driver{topology};
  text_topic(driver, "rows").write("a", "1");
  CHECK(driver.store(plain).get("a") == "1");
  text_topic(driver, "rows").write("a", "2");
  text_topic(driver, "votes").write("a", "no");
  driver.finish();
  CHECK(driver.store(plain).get("a") == "2");
  CHECK(driver.store(counts).get("no") == 1);
}

TEST_CASE("a global store's processor is under the error policy, but writes no dead letter") {
  Topology topology;
  const auto counts = add_value_counts(topology);
  TestDriver driver{topology, under_policy("dead_letter")};
  for (const char* key : {"good", "bad", "good"}) text_topic(driver, "votes").write(key, "yes");
  CHECK(driver.store(counts).get("yes") == 2);
  CHECK(driver.dropped("processing error") == 1);
  CHECK(text_topic(driver, "dead").read().empty());

  TestDriver strict{topology};
  CHECK(error_of<RecordError>([&] { text_topic(strict, "votes").write("bad", ""); }) ==
        Mentions{"'counts'", "votes", "bad key"});
}

TEST_CASE("a global store's processor is refused the wall clock") {
  Topology topology;
  add_value_counts(topology, true);
  CHECK(error_of<UsageError>([&] { TestDriver{topology}; }) == Mentions{"'counts'", "wall clock"});
}

}  // namespace weir::api_test

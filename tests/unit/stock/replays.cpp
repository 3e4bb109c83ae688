#include <cstdlib>

#include "../api/support.hpp"
#include "pipeline.hpp"

namespace weir::api_test {
namespace {

std::string run_pipeline(const replay::Pipeline& pipeline, TestOptions options) {
  options.partitions = pipeline.partitions;
  options.settings = {{"late.record.action", "fail"}};
  TestDriver driver{pipeline.topology, options};
  for (const auto& [topic, partition, event] : pipeline.input) {
    driver.topic(topic, serde::string, serde::int64)
        .write({event.key, event.value, at(event.time), {}, partition});
  }
  driver.finish();
  return pipeline.first_difference([&](const std::string& topic) {
    replay::Events events;
    for (const auto& record :
         driver.topic(topic, serde::string, serde::nullable(serde::int64)).read()) {
      events.push_back({record.key, record.value.value_or(replay::Pipeline::erased),
                        millis(record.time.value_or(no_time))});
    }
    return events;
  });
}

}  // namespace

TEST_SUITE_BEGIN("replays");

TEST_CASE("a random pipeline gives the result of a batch, at any speeds") {
  const char* wanted = secure_getenv("WEIR_REPLAY_SEEDS");
  const std::uint64_t seeds = wanted != nullptr ? std::stoull(wanted) : 60;
  std::set<std::string> kinds;
  std::size_t results = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const replay::Pipeline pipeline = replay::make_pipeline(seed);
    kinds.insert(pipeline.steps.begin(), pipeline.steps.end());
    results += pipeline.streams.at("out").size();
    CAPTURE(seed);
    CAPTURE(pipeline.steps);
    CHECK(run_pipeline(pipeline, {.replay_seed = seed}) == "");
  }
  CHECK(kinds.size() == 15);
  CHECK(results > 30 * seeds);
}

TEST_CASE("the uneven driver shows up a step that goes by stream time") {
  Topology topology;
  const auto input = topology.repartition("r", text_source(topology), serde::string, serde::string);
  const Plain::Script note_lateness{.process = [](Plain& step, const Text& record) {
    if (record.time() < step.context().stream_time() - 50ms) step.context().drop("stream time");
    if (record.time() < step.context().watermark()) step.context().drop("watermark");
  }};
  topology.discard(topology.processor<Plain>("step", input, note_lateness).output());
  std::set<std::int64_t> outcomes;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    TestDriver driver{topology, {.partitions = 3, .replay_seed = seed}};
    for (std::int32_t time = 0; time < 600; ++time)
      text_topic(driver, "in").write({"key", "", at(time), {}, time % 3});
    outcomes.insert(driver.dropped("stream time"));
    CHECK(driver.dropped("watermark") == 0);
  }
  CHECK(outcomes.size() > 4);
}

TEST_SUITE_END();

}  // namespace weir::api_test

#include "time/progress_review.hpp"

#include <doctest/doctest.h>

#include "time/input_watermark.hpp"
#include "time/lead.hpp"
#include "weir/topology.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

struct TimedStep final : Processor<Unit, Unit> {
  static constexpr bool goes_by_watermark = true;
  void process(const Record& /*record*/) override {}
};

/// "in" -> repartition -> a timed step that also reads "side".
Topology two_stages() {
  Topology topology;
  const auto moved = topology.repartition("r", topology.source("in", serde::unit, serde::unit),
                                          serde::unit, serde::unit);
  topology.processor<TimedStep>(
      "step", topology.merge(moved, topology.source("side", serde::unit, serde::unit)));
  return topology;
}

class Surveys {
 public:
  Surveys() { survey[reader].inputs = {{2, "test-r-repartition", 0, 7, 7}, {3, "side", 0, 0, 0}}; }

  TaskProgress& writer(std::int32_t partition, std::int64_t time, std::int64_t offset,
                       std::int64_t end) {
    return survey[{0, partition}] = {{{0, "in", offset, end, end}},
                                     CommittedTimes{timestamp(time)}};
  }
  void take(Duration later = 100ms) { review.take(survey, known, now += later); }
  WatermarkNews::Input repartition() {
    take();
    return review.news(reader, no_time).inputs.at("test-r-repartition");
  }
  std::int64_t watermark() { return millis(repartition().watermark); }
  [[nodiscard]] std::optional<Timestamp> slowest_for(std::int32_t partition) const {
    return review.news({0, partition}, no_time).slowest;
  }

  static constexpr TaskId reader{1, 0};
  Blueprint blueprint{two_stages(), "test"};
  ProgressReview review{blueprint, 1s, std::nullopt};
  ProgressReview::Knowledge known{};
  ProgressSurvey survey;
  Instant now{1h};
};

}  // namespace

TEST_SUITE_BEGIN("progress review");

TEST_CASE_FIXTURE(Surveys, "a repartition has the watermark of its slowest writer that has input") {
  writer(0, 500, 10, 20);
  writer(1, 100, 10, 20);
  writer(2, -1, 0, 0);
  writer(3, 50, 20, 20);
  CHECK(watermark() == 100);
  CHECK(repartition().end == 7);
  SUBCASE("a task that has never committed holds it") {
    writer(2, -1, -1, 0);
    CHECK(watermark() == -1);
  }
  SUBCASE("an idle task's hold counts") {
    survey[{0, 3}].times.set(CommittedTimes::Kind::hold, "test-r-repartition", timestamp(40));
    CHECK(watermark() == 40);
    CHECK(millis(review.news({0, 3}, no_time).inputs.at("in").watermark) == 100);
  }
  SUBCASE("offsets that were only claimed are not idle") {
    survey[{0, 3}].times.has_claimed = true;
    CHECK(watermark() == 50);
  }
  SUBCASE("an input that goes on beyond this run's goal is not idle") {
    writer(3, 50, 20, 21).inputs[0].goal = 20;
    CHECK(watermark() == 50);
  }
  SUBCASE("once all are idle, it rises to the highest time") {
    writer(0, 500, 20, 20);
    writer(1, 100, 20, 20);
    CHECK(watermark() == 500);
  }
}

TEST_CASE_FIXTURE(Surveys, "a record that awaits its commit holds up no idle partition") {
  writer(0, 100, 10, 11).inputs[0].reached = timestamp(900);
  writer(1, 100, 10, 10);
  CHECK(watermark() == 100);
  CHECK(millis(review.news({0, 1}, no_time).inputs.at("in").watermark) == 900);
}

TEST_CASE_FIXTURE(Surveys, "an idle input rises to its task's time from before the survey") {
  writer(0, 5, 1, 2);
  take();
  CHECK(millis(review.news(reader, timestamp(80)).inputs.at("side").watermark) == 80);
  survey[reader].inputs[1].end = 1;
  take();
  CHECK(review.news(reader, timestamp(80)).inputs.at("side").watermark == no_time);
}

TEST_CASE_FIXTURE(Surveys,
                  "tasks with a backlog keep pace, but not with one that is stuck or live") {
  writer(0, 900, 10, 1000);
  writer(1, 100, 10, 1000);
  writer(2, 10, 5, 6);
  CHECK(repartition().is_upstream_behind);
  CHECK(slowest_for(0) == timestamp(10));
  writer(2, 11, 6, 9);
  take();
  CHECK(slowest_for(0) == timestamp(100));
  CHECK(slowest_for(1) == timestamp(900));
  CHECK(!slowest_for(2));
  writer(2, 12, 9, 9);
  take(6s);
  CHECK(slowest_for(0) == Timestamp::max());
  writer(0, 900, 1000, 1000);
  writer(1, 900, 1000, 1000);
  CHECK(!repartition().is_upstream_behind);
}

TEST_CASE_FIXTURE(Surveys, "a heartbeat stands for the tasks of another process") {
  ProgressReview other{blueprint, 1s, std::nullopt};
  ProgressSurvey theirs{{{0, 1}, {{{0, "in", 10, 20, 20}}, CommittedTimes{timestamp(100)}}}};
  const auto all = [](TaskId) { return true; };
  const auto exchange = [&] {
    other.take(theirs, {{review.heartbeat(all)}, {}, {}}, now);
    known.heartbeats = {other.heartbeat(all)};
  };
  writer(0, 500, 20, 20);
  exchange();
  CHECK(watermark() == 100);

  // It is idle, but has yet to hear of a later time, and may have had records since.
  theirs[{0, 1}].inputs[0].offset = 20;
  other.take(theirs, {}, now);
  known.heartbeats = {other.heartbeat(all)};
  CHECK(watermark() == 100);
  exchange();
  CHECK(watermark() == 500);

  theirs[{0, 1}].times.set(CommittedTimes::Kind::hold, "test-r-repartition", timestamp(300));
  exchange();
  CHECK(watermark() == 300);
}

TEST_CASE_FIXTURE(Surveys, "an empty partition waits while old records fill others in turn") {
  bool is_live = false;
  SUBCASE("a load") {}
  SUBCASE("live records are no load") { is_live = true; }
  known.wall_time = is_live ? timestamp(1000) : timestamp(0) + 24h;
  for (const std::int32_t partition : {0, 1, 2}) writer(partition, -1, 0, 0);
  take();
  take(1h);
  writer(0, 900, 10, 10);
  CHECK(watermark() == (is_live ? 900 : -1));
  take(25s);
  writer(1, 800, 10, 10);
  take();
  take(25s);
  CHECK(watermark() == (is_live ? 900 : -1));
  take(5s);
  CHECK(watermark() == 900);
}

TEST_CASE("a task yields when it is far enough ahead, until the slowest has got there") {
  Lead lead{true};
  for (std::int64_t time = 1; time <= 100; ++time) {
    CHECK(!lead.must_yield());
    lead.on_records(Lead::most_records / 100, timestamp(time));
    CHECK(lead.wants_commit() == (time >= 50));
  }
  CHECK(lead.must_yield());
  lead.on_slowest(timestamp(0));
  CHECK(lead.must_yield());
  lead.on_slowest(timestamp(1));
  CHECK(!lead.must_yield());
  lead.on_slowest(std::nullopt);
  lead.on_records(Lead::most_records, timestamp(200));
  CHECK((!lead.must_yield() && !lead.wants_commit()));
}

TEST_CASE("news counts only once all that was written before it has been read") {
  const TimeGraph::Source source{.writers = {0}, .is_waited_for = true};
  InputWatermark input{source, no_time};
  CHECK(input.is_backlog_coming(0));
  input.on_news({10, timestamp(100), true});
  input.on_news({20, timestamp(200), false});
  input.on_own_time(timestamp(999));
  input.on_position(8, timestamp(90));
  CHECK(input.time() == no_time);
  input.on_position(9, timestamp(70));
  CHECK(millis(input.time()) == 70);
  input.on_position(19);
  CHECK(millis(input.time()) == 100);
  CHECK(input.is_backlog_coming(19));
  CHECK(!input.is_backlog_coming(20));
}

TEST_CASE("a cycle is cut at a user's topic, and nothing in it is waited for") {
  Topology topology;
  const auto loop = topology.source("loop", serde::unit, serde::unit);
  const auto merged = topology.merge(loop, topology.source("in", serde::unit, serde::unit));
  topology.sink("loop", topology.repartition("r", merged, serde::unit, serde::unit), serde::unit,
                serde::unit);
  const Blueprint blueprint{topology, "test"};
  const TimeGraph& graph = blueprint.time_graph();
  CHECK((graph.source(0).closes_cycle && !graph.source(0).is_waited_for));
  CHECK(graph.source(3).writers == std::vector<std::size_t>{2});
}

TEST_SUITE_END();

}  // namespace weir::detail::test

#include <doctest/doctest.h>

#include "base/clock.hpp"
#include "task/task.hpp"
#include "weir/topology.hpp"

namespace weir::detail::test {
namespace {

using Times = std::vector<std::int64_t>;

Topology merging() {
  Topology topology;
  auto left = topology.source("left", serde::unit, serde::unit);
  auto right = topology.source("right", serde::unit, serde::unit);
  topology.sink("out", topology.merge(left, right), serde::unit, serde::unit);
  return topology;
}

class Merge {
 public:
  explicit Merge(const std::string& max_idle)
      : config_{make_config({{"application.id", "test"}, {"max.task.idle.ms", max_idle}}, {})} {}

  InputQueue& left() { return task.inputs()[0]; }
  InputQueue& right() { return task.inputs()[1]; }

  static void add(InputQueue& input, const Times& times) {
    InputBatch batch;
    for (const std::int64_t time : times) {
      batch.records.push_back(
          {{}, {}, timestamp(time), input.position() + std::ssize(batch.records)});
    }
    input.add(std::move(batch));
  }

  Times run(std::int64_t wall_time = 0) {
    task.process(SIZE_MAX, timestamp(wall_time));
    const OutputBatch output = task.take_early_output();
    Times times;
    for (std::size_t i = 0; i < output.size(); ++i) times.push_back(millis(output.record(i).time));
    return times;
  }

 private:
  Config config_;
  Blueprint blueprint_{merging(), "test"};

 public:
  Task task{{blueprint_, config_, [] { return Timestamp{}; }, {}},
            {},
            {},
            {.inputs = {{"left", {}}, {"right", {}}}}};
};

}  // namespace

TEST_SUITE_BEGIN("record choice");

TEST_CASE("the earliest head goes first, and an empty input with lag holds the others for ever") {
  Merge merge{"0"};
  Merge::add(merge.left(), {10, 50, 20});
  CHECK(merge.run(1'000'000) == Times{});
  Merge::add(merge.right(), {5, 30});
  CHECK(merge.run() == Times{5, 10, 30});
  merge.right().set_caught_up(true);
  CHECK(merge.run() == Times{50, 20});
  CHECK(merge.task.stream_time() == timestamp(50));
}

TEST_CASE("an empty input with no lag is waited for max.task.idle.ms, which lag starts again") {
  Merge merge{"100"};
  Merge::add(merge.left(), {10});
  merge.right().set_caught_up(true);
  CHECK(merge.run(1000) == Times{});
  CHECK(merge.task.next_wake() == timestamp(1100));
  merge.right().set_caught_up(false);
  merge.right().set_caught_up(true);
  CHECK(merge.run(1090) == Times{});
  CHECK(merge.run(1189) == Times{});
  CHECK(merge.run(1190) == Times{10});
}

TEST_CASE("max.task.idle.ms=-1 does not even wait for lag") {
  Merge merge{"-1"};
  Merge::add(merge.left(), {10});
  CHECK(merge.run() == Times{10});
}

TEST_CASE("a seal holds each input's next unprocessed offset and highest time") {
  Merge merge{"0"};
  Merge::add(merge.left(), {20, 10, 90});
  Merge::add(merge.right(), {30});
  merge.right().skip_to(2);
  REQUIRE(merge.run() == Times{20, 10, 30});
  Checkpoint checkpoint;
  merge.task.seal(checkpoint);
  CHECK(checkpoint.inputs.at("left").offset == 2);
  CHECK(checkpoint.inputs.at("left").partition_time == timestamp(20));
  CHECK(checkpoint.inputs.at("right").offset == 2);
  CHECK_FALSE(merge.task.needs_commit());
  merge.right().skip_to(3);
  CHECK(merge.task.needs_commit());
}

TEST_SUITE_END();

}  // namespace weir::detail::test

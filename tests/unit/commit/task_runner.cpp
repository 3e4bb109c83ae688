#include "runner/task_runner.hpp"

#include "../replica/replica_rig.hpp"
#include "base/task_errors.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

Topology copying_twice() {
  Topology topology;
  auto records = topology.source("in", serde::string, serde::string);
  topology.sink("early", records, serde::string, serde::string);
  topology.sink("late", records, serde::string, serde::string);
  return topology;
}

struct RunnerRig {
  void start(bool must_claim) {
    const auto open = [this](std::int64_t offset) {
      return std::make_unique<ScriptedReader>(input, offset);
    };
    runner.add_feed({runner.task().inputs().front(), open, std::nullopt, must_claim});
    runner.on_committed(take().commit.value().checkpoint);
  }

  TaskRunner::Effects take() { return runner.take_effects(now); }
  /// The first record's time waits a turn, for further records to bear it out.
  std::size_t work() {
    const auto count = runner.work(100, {}, now);
    return (count == 0 ? runner.work(100, {}, now) : count).value_or(0);
  }

  Instant now{1h};
  Config config;
  Blueprint blueprint{copying_twice(), "test"};
  ScriptedLog input{{"a", "1"}, {"b", "2"}};
  TaskRunner runner{{.blueprint = blueprint,
                     .config = config,
                     .wall_clock = [] { return Timestamp{}; },
                     .is_early = [](const std::string& topic) { return topic == "early"; }},
                    {{}, {}, {.inputs = {{"in", {}}}, .lineage = Lineage{7}}, true},
                    {{100ms}, now}};
};

TEST_CASE_FIXTURE(RunnerRig, "a new lineage is committed before any record is processed") {
  runner.task().inputs().front().add({{{"a", "1", {}, 0}}});
  const CommitRequest first = take().commit.value();
  CHECK(first.checkpoint.lineage == Lineage{7});
  CHECK(first.checkpoint.inputs.at("in").offset == 0);
  CHECK(work() == 0);
  runner.on_committed(first.checkpoint);
  CHECK(work() == 1);
}

TEST_CASE_FIXTURE(RunnerRig, "early output goes at once, and the rest with the next commit") {
  start(false);
  CHECK(work() == 2);
  const TaskRunner::Effects at_once = take();
  CHECK(at_once.early_output.topics() == std::vector<std::string>{"early"});
  CHECK(!at_once.commit);
  now = runner.next_commit(now);
  CHECK(now == Instant{1h + 100ms});
  const CommitRequest request = take().commit.value();
  CHECK(request.seal.output.topics() == std::vector<std::string>{"late"});
  CHECK(request.checkpoint.inputs.at("in").offset == 2);
}

TEST_CASE_FIXTURE(RunnerRig, "a task commits, and waits, once it has its share of a transaction") {
  start(false);
  runner.set_limits({.seal_bytes = 1});
  CHECK(work() == 1);
  CHECK(work() == 0);
  CHECK(take().commit.value().checkpoint.inputs.at("in").offset == 1);
}

TEST_CASE_FIXTURE(RunnerRig, "claimed records wait for their commit, and a stop for them") {
  start(true);
  CHECK(work() == 0);
  const Checkpoint claim = take().commit.value().checkpoint;
  CHECK(claim.inputs.at("in").offset == 2);
  CHECK(claim.times.has_claimed);
  runner.close();
  CHECK(work() == 0);
  runner.on_committed(claim);
  CHECK(!take().has_stopped);
  CHECK(work() == 2);
  const Checkpoint last = take().commit.value().checkpoint;
  CHECK(!last.times.has_claimed);
  CHECK(!take().has_stopped);
  runner.on_committed(last);
  CHECK(take().has_stopped);
}

TEST_CASE_FIXTURE(RunnerRig, "an offset that would go back breaks an invariant") {
  Checkpoint ahead = take().commit.value().checkpoint;
  ahead.inputs.at("in").offset = 5;
  runner.on_committed(ahead);
  runner.demand_seal();
  CHECK_THROWS_AS(take(), BrokenInvariant);
}

TEST_CASE("a task seals on the shared grid, or sooner for a reason") {
  using Action = CommitSchedule::Action;
  const Instant start{1h + 300ms};
  CommitSchedule schedule{{1s, 30s}, start};
  schedule.on_sent(Action::checkpoint, 0, start);
  const CommitSchedule::Task busy{.has_uncommitted_work = true};
  CHECK(schedule.next({true, true, true, true}, start + 1min) == Action::none);
  schedule.on_committed();
  CHECK(schedule.next({}, start) == Action::none);
  CHECK(schedule.due(busy, start) == Instant{1h + 1s});
  CHECK(schedule.next(busy, start + 699ms) == Action::none);
  CHECK(schedule.next(busy, start + 700ms) == Action::seal);
  CHECK(schedule.next({true, true}, start) == Action::seal);
  CHECK(schedule.next({.wants_claim = true}, start) == Action::checkpoint);
  CHECK(schedule.next({.wants_claim = true, .is_closing = true}, start) == Action::none);
  // An idle task commits only to keep its offsets from expiring.
  CHECK(schedule.next({}, start + 59min) == Action::none);
  CHECK(schedule.next({}, start + 1h) == Action::seal);

  // One that follows the others' time tells its process at once, and Kafka later or when it stops.
  REQUIRE(schedule.next({.has_new_times = true}, start) == Action::note_times);
  schedule.on_sent(Action::note_times, 0, start);
  CHECK(schedule.next({}, start + 29s) == Action::none);
  CHECK(schedule.next({}, start + 30s) == Action::checkpoint);
  CHECK(schedule.next({.is_closing = true}, start) == Action::checkpoint);

  const CommitSchedule::Task full{.is_cache_half_full = true};
  REQUIRE(schedule.next(full, start) == Action::seal_for_room);
  schedule.on_sent(Action::seal_for_room, 4, start);
  schedule.on_committed();
  schedule.on_durable(3);
  CHECK(schedule.next(full, start) == Action::none);
  schedule.on_durable(4);
  CHECK(schedule.next(full, start) == Action::seal_for_room);

  CommitSchedule to_the_end{{1s, 30s, true}, start};
  to_the_end.on_sent(Action::seal, 1, start);
  to_the_end.on_committed();
  to_the_end.on_record(start + 10ms);
  CHECK(to_the_end.due(busy, start + 10ms) == start + 60ms);
}

}  // namespace
}  // namespace weir::detail::test

#include "commit/committer.hpp"

#include "../state/store_rig.hpp"
#include "base/task_errors.hpp"
#include "commit/commit_schedule.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;
using enum CommitStep;

struct CommitRig {
  static CommitRequest request(const std::shared_ptr<TaskCommits>& task, std::int64_t offset) {
    Seal seal{1, {}, {{0, changes_of({{"a", "1"}, {"b", "2"}})}}, {{"in", {offset}}}};
    seal.output.add("out", 0, {"key", "value", {}}, {});
    return {task, std::move(seal)};
  }

  std::vector<CommitStep> run_steps() {
    std::vector<CommitStep> steps;
    for (committer.begin(now); committer.step() != confirm; committer.on_done())
      steps.push_back(committer.step());
    return steps;
  }

  Instant now{1h};
  Config config;
  Blueprint blueprint = with_store([](Topology& topology) { return topology.byte_store("s"); });
  CommitFailures failures;
  Committer committer{config, blueprint, failures};
  ChangelogHistory history{Lineage{7}, {{"test-s-changelog", 10}}};
  std::shared_ptr<TaskCommits> first = std::make_shared<TaskCommits>(TaskCommits{{0, 0}, history});
  std::shared_ptr<TaskCommits> second = std::make_shared<TaskCommits>(TaskCommits{{0, 1}, history});
};

TEST_CASE_FIXTURE(CommitRig, "a commit writes output, then state, then offsets") {
  for (const Guarantee guarantee : {Guarantee::at_least_once, Guarantee::at_most_once}) {
    config.guarantee = guarantee;
    committer.add(request(first, 5), now);
    CHECK(run_steps() == std::vector{check_inputs, write_output, await_acknowledgements,
                                     write_changelogs, await_acknowledgements, check_changelog_ends,
                                     commit_offsets});
    CHECK(committer.confirm().size() == 1);
  }
  config.guarantee = Guarantee::exactly_once;
  committer.add(request(first, 5), now);
  CHECK(run_steps() == std::vector{check_inputs, begin_transaction, write_output, write_changelogs,
                                   await_acknowledgements, check_changelog_ends, send_offsets,
                                   commit_transaction});
}

TEST_CASE_FIXTURE(CommitRig, "a commit waits briefly for other tasks, and takes no later seal") {
  CHECK(committer.due(2) == Instant::max());
  committer.add(request(first, 5), now);
  CHECK(committer.due(2) == now + 10ms);
  CHECK(committer.due(1) <= now);
  committer.begin(now);
  committer.add(request(second, 8), now);
  CHECK(committer.offsets().size() == 1);
  CHECK(committer.confirm().at(0).task == first);
  CHECK(first->committed.at("in").offset == 5);
  CHECK(second->committed.empty());
  CHECK(committer.due(1) <= now);
}

TEST_CASE_FIXTURE(CommitRig, "a seal's output is given out once, early if later output comes") {
  committer.add(request(first, 5), now);
  committer.add(request(second, 5), now);
  CHECK(committer.take_output(first->id).size() == 1);
  CHECK(committer.take_output(first->id).empty());
  committer.begin(now);
  CHECK(committer.take_output().size() == 1);
  CHECK(committer.take_output().empty());
}

TEST_CASE_FIXTURE(CommitRig, "an offset that would go back breaks an invariant") {
  first->committed = {{"in", {5}}};
  CHECK_THROWS_AS(committer.add(request(first, 4), now), BrokenInvariant);
  CHECK(committer.due(1) == Instant::max());
}

TEST_CASE_FIXTURE(CommitRig, "the offsets say where each changelog ends") {
  committer.add(request(first, 5), now);
  committer.begin(now);
  const Committer::ChangelogWrite write = committer.changelog_writes().at(0);
  CHECK(write.place.name() == "test-s-changelog[0]");
  SUBCASE("as acknowledged") {
    *write.end = 13;
    committer.check_changelog_ends([](const auto&) { return 99; });
  }
  SUBCASE("as found, if the acknowledgement had no offset") {
    committer.check_changelog_ends([](const auto&) { return 13; });
  }
  const broker::CommittedOffset committed = committer.offsets().at({"in", 0});
  const CommittedHistory read{
      {{"in", {committed.offset, decode_commit_metadata(committed.metadata)}}}};
  CHECK(read.lineage() == Lineage{7});
  CHECK(read.limit("test-s-changelog") == 13);
  CHECK(!read.is_outdated());
  CHECK(CommittedHistory{{{"in", {6, decode_commit_metadata(committed.metadata)}}}}.is_outdated());
}

TEST_CASE_FIXTURE(CommitRig, "a changelog that is shorter than what was written fails the commit") {
  committer.add(request(first, 5), now);
  committer.begin(now);
  committer.changelog_writes();
  CHECK_THROWS_AS(committer.check_changelog_ends([](const auto&) { return 11; }),
                  broker::KafkaError);
}

TEST_CASE_FIXTURE(CommitRig, "work on an input that has lost its offset is left out, and marked") {
  first->committed = second->committed = {{"in", {3}}};
  committer.add(request(first, 5), now);
  committer.add(request(second, 5), now);
  committer.begin(now);
  CHECK(committer.committed_inputs().size() == 2);
  CHECK(committer.drop_replaced_inputs({{{"in", 1}, {3, ""}}}).count(first->id) == 1);
  CHECK(committer.take_output().size() == 1);
  const broker::CommittedOffsets offsets = committer.offsets();
  CHECK(offsets.at({"in", 0}).offset == 3);
  CHECK(lost_mark({3, decode_commit_metadata(offsets.at({"in", 0}).metadata)}) == 0);
  CHECK(offsets.at({"in", 1}).offset == 5);
}

TEST_CASE_FIXTURE(CommitRig, "a step is tried again while it may pass, and a commit ten times") {
  committer.add(request(first, 5), now);
  committer.begin(now);
  const broker::KafkaError busy{"busy", true};
  CHECK(committer.on_failed(busy, true, now));
  CHECK(committer.due(1) == now + 20ms);
  CHECK(committer.step() == check_inputs);
  CHECK(!committer.on_failed(busy, false, now));
  const broker::KafkaError fenced{"fenced", false};
  for (int failure = 2; failure < 10; ++failure) CHECK(!committer.on_failed(fenced, true, now));
  CHECK_THROWS_AS(committer.on_failed(fenced, true, now), broker::PermanentError);
}

TEST_CASE("only a commit of about the size that failed ends a run of failures") {
  CommitFailures failures;
  for (const std::size_t committed : {500, 500, 10}) {
    CHECK(!failures.on_failed({}, 1000, true));
    CHECK(!failures.on_failed({}, 1000, true));
    failures.on_committed({}, committed);
  }
  CHECK(failures.on_failed({}, 1000, true));
}

TEST_CASE("a task seals on the shared grid, or sooner for a reason") {
  using Action = CommitSchedule::Action;
  const Config config;
  const Instant start{1h + 300ms};
  CommitSchedule schedule{config, false, start};
  schedule.on_sent(Action::claim, 0, start);
  const CommitSchedule::Task busy{.has_uncommitted_work = true};
  CHECK(schedule.next({true, true, true, true}, start + 1min) == Action::none);
  schedule.on_committed();
  CHECK(schedule.next({}, start) == Action::none);
  CHECK(schedule.due(busy, start) == Instant{1h + 1s});
  CHECK(schedule.next(busy, start + 699ms) == Action::none);
  CHECK(schedule.next(busy, start + 700ms) == Action::seal);
  CHECK(schedule.next({true, true}, start) == Action::seal);
  CHECK(schedule.next({.wants_claim = true}, start) == Action::claim);
  CHECK(schedule.next({.wants_claim = true, .is_closing = true}, start) == Action::none);
  // An idle task checks its inputs, and keeps its offsets from expiring.
  CHECK(schedule.next({}, start + 30s) == Action::claim);
  CHECK(schedule.next({}, start + 1h) == Action::seal);

  const CommitSchedule::Task full{.is_cache_half_full = true};
  REQUIRE(schedule.next(full, start) == Action::seal_for_room);
  schedule.on_sent(Action::seal_for_room, 4, start);
  schedule.on_committed();
  schedule.on_durable(3);
  CHECK(schedule.next(full, start) == Action::none);
  schedule.on_durable(4);
  CHECK(schedule.next(full, start) == Action::seal_for_room);

  CommitSchedule to_the_end{config, true, start};
  to_the_end.on_sent(Action::seal, 1, start);
  to_the_end.on_committed();
  to_the_end.on_record(start + 10ms);
  CHECK(to_the_end.due(busy, start + 10ms) == start + 60ms);
}

}  // namespace
}  // namespace weir::detail::test

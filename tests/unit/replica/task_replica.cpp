#include "base/task_errors.hpp"
#include "replica_rig.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_FIXTURE(ReplicaRig, "a first start gets a new lineage") {
  replica->promote(3);
  const Restored start = run().value();
  CHECK(start.generation == 3);
  CHECK(start.is_lineage_new);
  CHECK(start.history.lineage == Lineage{99});
}

TEST_CASE_FIXTURE(ReplicaRig, "a restore stops at the commit, and overwrites what lies past it") {
  log = {{"a", "1"}};
  commit();
  log.insert(log.end(), {{"a", "2"}, {"b", "1"}});
  owner_until = now - 1s;
  replica->promote(1);
  CHECK(!run());
  CHECK(log.size() == 3);

  owner_until = Instant::max();
  const Restored start = run().value();
  CHECK(stored("a") == "1");
  CHECK(stored("b") == "nothing");
  CHECK(ScriptedLog{log.begin() + 3, log.end()} == ScriptedLog{{"a", "1"}, {"b", ""}});
  CHECK(start.history.ends.at(changelog.topic) == 5);
  CHECK(start.positions.at("in").offset == 1);
  CHECK(!start.is_lineage_new);
}

TEST_CASE_FIXTURE(ReplicaRig, "a standby goes no further than the last commit") {
  log = {{"a", "1"}};
  commit();
  log.emplace_back("a", "2");
  replica->follow();
  CHECK(!run());
  CHECK(last.is_warm);
  CHECK(stored("a") == "1");
  commit();
  run();
  CHECK(stored("a") == "2");
  CHECK(replica->step(true).view.value().standby_lag == 0);
}

TEST_CASE_FIXTURE(ReplicaRig, "an answer for an earlier role is dropped") {
  commit();
  replica->follow();
  const std::uint64_t early = replica->step(false).question_number;
  replica->promote(1);
  const std::uint64_t present = replica->step(false).question_number;
  replica->on_survey(early, survey());
  const TaskReplica::Step waiting = replica->step(true);
  CHECK(!waiting.restored);
  CHECK(waiting.refuses_queries);
  replica->on_survey(present, survey());
  CHECK(replica->step(false).restored);
}

TEST_CASE_FIXTURE(ReplicaRig,
                  "an active copy takes its own task's commits, and says when they are stored") {
  commit();
  replica->promote(2);
  REQUIRE(run());
  const Seal seal{4, {}, {{0, changes_of({{"a", "1"}})}}, {{"in", {1}}}};
  const ChangelogHistory history{Lineage{7}, {{changelog.topic, 1}}};
  CHECK(!replica->on_committed(1, seal, history, true));
  SUBCASE("at once, if it needs room") { CHECK(replica->on_committed(2, seal, history, true)); }
  SUBCASE("or after they have gathered") {
    CHECK(replica->on_committed(2, seal, history, false));
    const TaskReplica::Step gathering = replica->step(false);
    CHECK(!gathering.durable_seal);
    CHECK(stored("a") == "nothing");
    now = gathering.alarm;
  }
  CHECK(replica->step(false).durable_seal == 4);
  CHECK(stored("a") == "1");
}

TEST_CASE_FIXTURE(ReplicaRig, "files of another history are rebuilt") {
  log = {{"old", "1"}};
  commit();
  replica->promote(1);
  REQUIRE(run());
  log = {{"new", "1"}, {"new", "2"}};
  commit(Lineage{8});
  reopen();
  replica->promote(2);
  REQUIRE(run());
  CHECK(stored("old") == "nothing");
  CHECK(stored("new") == "2");
}

TEST_CASE_FIXTURE(ReplicaRig, "a lost changelog costs the local files only if the user says so") {
  log = {{"a", "1"}, {"a", "2"}};
  commit();
  replica->promote(1);
  REQUIRE(run());
  log.clear();
  reopen();
  replica->promote(2);
  SUBCASE("fail") {
    CHECK_THROWS_WITH(run(), doctest::Contains{"lost.state.action=rewrite"});
    CHECK(stored("a") == "2");
  }
  SUBCASE("rewrite") {
    config.lost_state = LostStateAction::rewrite;
    CHECK(run().value().is_lineage_new);
    CHECK(log == ScriptedLog{{"a", "2"}});
  }
  SUBCASE("skip") {
    config.lost_state = LostStateAction::skip;
    CHECK(run().value().is_lineage_new);
    CHECK(stored("a") == "nothing");
  }
}

TEST_CASE_FIXTURE(ReplicaRig,
                  "records that come while a write is blocked are taken in once it has passed") {
  config.guarantee = Guarantee::exactly_once;
  log = {{"a", "1"}};
  committed = {{"in", {1}}};
  ChangelogHistory{Lineage{7}, {{changelog.topic, 1}}}.write_to(committed, true);
  files.is_blocked = true;
  replica->follow();
  run();
  REQUIRE(!replica->flush());
  log.emplace_back("a", "2");
  replica->step(false);
  files.is_blocked = false;
  // A query has the copy written early. Nothing will wake it for the record again.
  const TaskReplica::Step written = replica->step(true);
  REQUIRE(written.view);
  CHECK(written.alarm == now);
  replica->step(false);
  CHECK(replica->position() == 2);
}

TEST_CASE_FIXTURE(ReplicaRig, "a copy that is behind or ahead of its commit breaks an invariant") {
  const ReplicaEnvironment environment{config, blueprint, files, tally, meter,
                                       copies, {},        {},    {},    owner_until};
  Replica copy{environment, TaskId{}, 1s};
  log = {{"a", "1"}, {"a", "2"}};
  commit();
  log.emplace_back("a", "3");
  copy.measure(survey().changelogs, CommittedHistory{committed});
  for (const std::int64_t offset : {1, 2, 3}) {
    copy.state().advance(0, 0, offset);
    if (offset == 2) {
      CHECK_NOTHROW(copy.check_is_at_commit());
    } else {
      CHECK_THROWS_AS(copy.check_is_at_commit(), BrokenInvariant);
    }
  }
}

TEST_CASE_FIXTURE(ReplicaRig, "a standby that was cut off for long does not miss a deletion") {
  log = {{"gone", "1"}, {"kept", "1"}};
  commit();
  replica->follow();
  run();
  REQUIRE(stored("gone") == "1");
  owner_until = now;
  for (int hour = 0; hour < 30; ++hour, now += 1h) static_cast<void>(replica->step(false));
  // Meanwhile the key was erased, and compaction has left no trace of it.
  log = {{"kept", "0"}, {"kept", "1"}, {"new", "1"}};
  commit();
  owner_until = Instant::max();
  replica->promote(1);
  REQUIRE(run());
  CHECK(stored("new") == "1");
  CHECK(stored("gone") == "nothing");
}

TEST_CASE("a copy is rebuilt if it is outside its log, or may have missed a deletion") {
  const LogExtent log{10, 20, 24h};
  const Timestamp now{100h};
  CHECK(why_rebuild(9, now, log, now));
  CHECK(why_rebuild(21, now, log, now));
  CHECK(!why_rebuild(15, now - 12h, log, now));
  CHECK(why_rebuild(15, now - 13h, log, now));
  CHECK(!why_rebuild(20, now - 99h, log, now));
}

TEST_CASE("an input starts at its commit, and past a loss only if the user says so") {
  Config config;
  config.log = Log{LogLevel::error};
  const InputFacts fresh{{"in", 0}, false, {10, 20}, 18};
  CHECK(choose_start(config, {fresh.place, true, fresh.log}).position.offset == 10);
  CHECK_THROWS_AS(choose_start(config, {fresh.place, false, fresh.log}), Error);
  CHECK(choose_start(config, fresh).position.offset == 18);
  InputFacts input = fresh;
  input.committed = {15};
  CHECK(choose_start(config, input).position.offset == 15);

  bool repeats_offsets = true;
  SUBCASE("trimmed") {
    input.committed = {9};
    repeats_offsets = false;
  }
  SUBCASE("truncated") { input.committed = {21}; }
  SUBCASE("marked as lost") { mark_lost(*input.committed, 0); }
  SUBCASE("its offset has gone") {
    input.committed.reset();
    input.was_committed = true;
  }
  CHECK_THROWS_WITH(choose_start(config, input), doctest::Contains{"lost.input.action=skip"});
  config.skip_lost_input = true;
  CHECK(choose_start(config, input).position.offset == 10);
  CHECK(choose_start(config, input).repeats_offsets == repeats_offsets);
}

}  // namespace
}  // namespace weir::detail::test

#include "base/task_errors.hpp"
#include "replica_rig.hpp"

namespace weir::detail::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE_FIXTURE(ReplicaRig, "a first start gets a new lineage") {
  replica->promote(3);
  const Restored restored = run().value();
  CHECK(restored.generation == 3);
  CHECK(restored.start.awaits_first_commit);
  CHECK(restored.start.checkpoint.lineage == Lineage{99});
}

TEST_CASE_FIXTURE(ReplicaRig, "a task with early output proves by a commit that it is the owner") {
  log = {{"a", "1"}};
  commit();
  replica->promote(1);
  CHECK(!run().value().start.awaits_first_commit);
  config.guarantee = Guarantee::at_least_once;
  replica->promote(2);
  CHECK(run().value().start.awaits_first_commit);
}

TEST_CASE_FIXTURE(ReplicaRig, "void records after the commit are not restored, but overwritten") {
  log = {{"a", "1"}};
  commit();
  committed.changelogs.begin()->second.is_void_after = true;
  log.insert(log.end(), {{"a", "2"}, {"b", "1"}});
  replica->follow();
  CHECK(!run());
  CHECK(!last.is_warm);
  CHECK(stored("a") == "nothing");

  replica->promote(1);
  const Restored restored = run().value();
  CHECK(stored("a") == "1");
  const Restored again = rewrite(restored);
  CHECK(ScriptedLog{log.begin() + 3, log.end()} == ScriptedLog{{"a", "1"}, {"b", ""}});
  CHECK(stored("a") == "1");
  CHECK(stored("b") == "nothing");
  CHECK(again.rewrites.empty());
  CHECK(again.start.checkpoint.end_of(changelog.topic) == ChangelogEnd{5, changelog_id});
  CHECK(again.start.checkpoint.inputs.at("in").offset == 1);
  CHECK(again.start.checkpoint.lineage == Lineage{7});
}

TEST_CASE_FIXTURE(ReplicaRig, "a standby takes each committed record as it comes") {
  log = {{"a", "1"}};
  commit();
  replica->follow();
  CHECK(!run());
  CHECK(last.is_warm);
  CHECK(stored("a") == "1");
  log.emplace_back("a", "2");
  run();
  CHECK(stored("a") == "2");
  CHECK(queried("a") == "2, 0 behind");
}

TEST_CASE_FIXTURE(ReplicaRig, "an answer for an earlier role is dropped") {
  commit();
  replica->follow();
  const std::uint64_t early = replica->step().question_number;
  replica->promote(1);
  const std::uint64_t present = replica->step().question_number;
  replica->on_survey(early, survey());
  const TaskReplica::Step waiting = replica->step();
  CHECK(!waiting.restored);
  CHECK(queried("a") == "refused");
  replica->on_survey(present, survey());
  CHECK(replica->step().restored);
}

TEST_CASE_FIXTURE(ReplicaRig,
                  "an active copy takes its own task's commits, and says when they are stored") {
  commit();
  replica->promote(2);
  REQUIRE(run());
  log = {{"a", "1"}};
  commit();
  CommitRequest request{{}, {4, {}, {{0, changes_of({{"a", "1"}})}}}, committed, true};
  CHECK(!replica->on_committed(1, request));
  SUBCASE("at once, if it needs room") { CHECK(replica->on_committed(2, request)); }
  SUBCASE("or after they have gathered") {
    request.is_urgent = false;
    CHECK(replica->on_committed(2, request));
    const TaskReplica::Step gathering = replica->step();
    CHECK(!gathering.durable_seal);
    CHECK(stored("a") == "nothing");
    now = gathering.alarm;
  }
  CHECK(replica->step().durable_seal == 4);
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
    const Restored restored = run().value();
    CHECK(stored("a") == "2");
    CHECK(rewrite(restored).start.checkpoint.lineage == Lineage{99});
    CHECK(log == ScriptedLog{{"a", "2"}});
    CHECK(stored("a") == "2");
  }
  SUBCASE("skip") {
    config.lost_state = LostStateAction::skip;
    CHECK(run().value().start.awaits_first_commit);
    CHECK(stored("a") == "nothing");
  }
}

TEST_CASE_FIXTURE(ReplicaRig, "a process with no files knows a changelog that was created again") {
  log = {{"a", "1"}};
  commit();
  log = {{"b", "1"}, {"b", "2"}};
  changelog_id = TopicId{2};
  replica->promote(1);
  CHECK_THROWS_WITH(run(), doctest::Contains{"another id"});
}

TEST_CASE_FIXTURE(ReplicaRig,
                  "records that come while a write is blocked are taken in once it has passed") {
  log = {{"a", "1"}};
  commit();
  files.is_blocked = true;
  replica->follow();
  run();
  REQUIRE(!replica->flush());
  log.emplace_back("a", "2");
  replica->step();
  files.is_blocked = false;
  // Nothing will wake it for the record again.
  REQUIRE(replica->flush());
  replica->step();
  CHECK(replica->position() == 2);
}

TEST_CASE_FIXTURE(ReplicaRig, "a copy that is behind or ahead of its commit breaks an invariant") {
  const ReplicaEnvironment around = environment();
  Replica copy{around, TaskId{}, 1s};
  log = {{"a", "1"}, {"a", "2"}};
  commit();
  log.emplace_back("a", "3");
  committed.changelogs.begin()->second.is_void_after = true;
  copy.measure(survey().changelogs, committed);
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
  for (int hour = 0; hour < 30; ++hour, now += 1h) static_cast<void>(replica->step());
  // Meanwhile the key was erased, and compaction has left no trace of it.
  log = {{"kept", "0"}, {"kept", "1"}, {"new", "1"}};
  commit();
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
  SUBCASE("marked as lost") { input.committed->lost_from = 0; }
  SUBCASE("created again, and given the old offset") {
    input.committed->topic_id = TopicId{1};
    input.log.topic_id = TopicId{2};
  }
  SUBCASE("its offset has gone") {
    input.committed.reset();
    input.read_as = TopicId::unknown;
  }
  CHECK_THROWS_WITH(choose_start(config, input), doctest::Contains{"lost.input.action=skip"});
  config.skip_lost_input = true;
  CHECK(choose_start(config, input).position.offset == 10);
  CHECK(choose_start(config, input).repeats_offsets == repeats_offsets);
}

TEST_CASE("a pattern's topic that was created again is read from its start") {
  Config config;
  config.log = Log{LogLevel::error};
  InputFacts input{{"in", 0}, false, {10, 20, 24h, TopicId{2}}, 20};
  input.is_matched = true;
  input.read_as = TopicId{1};
  const InputStart start = choose_start(config, input);
  CHECK(start.position == InputPosition{10, no_time, TopicId{2}});
  CHECK(start.repeats_offsets);
  input.read_as = TopicId{2};
  CHECK_THROWS_WITH(choose_start(config, input), doctest::Contains{"expired"});
  input.read_as = TopicId::unknown;
  input.seems_new = true;
  CHECK(choose_start(config, input).position.offset == 10);
}

}  // namespace
}  // namespace weir::detail::test

#include <doctest/doctest.h>

#include <algorithm>

#include "base/task_errors.hpp"
#include "lockstep.hpp"

namespace weir::detail::cluster {
namespace {

TEST_CASE_FIXTURE(Lockstep, "a dead member's tasks move only once it is fenced") {
  add(2);
  run();
  REQUIRE(nodes.front().active.size() == 2);
  const Incarnation dead = nodes.back().member.incarnation();
  nodes.pop_back();
  does_fencing_end = false;
  run();
  CHECK(to_fence == std::set{dead});
  CHECK(nodes.front().active.size() == 2);
  does_fencing_end = true;
  run();
  CHECK(nodes.front().active.size() == 4);
}

TEST_CASE_FIXTURE(Lockstep, "a task moves once its target is warm, and its holder has let it go") {
  add(1);
  run();
  stuck = nodes.front().active;
  do_standbys_catch_up = false;
  add(1);
  run();
  CHECK(nodes.front().active.size() == 4);
  CHECK(nodes.back().standby.size() == 4);
  do_standbys_catch_up = are_tasks_stuck = true;
  run();
  CHECK(nodes.front().active.size() == 2);
  CHECK(nodes.back().active.empty());
  are_tasks_stuck = false;
  run();
  CHECK(nodes.back().active.size() == 2);
}

TEST_CASE_FIXTURE(Lockstep,
                  "a member acts on the first plan of an epoch, unless it has two owners") {
  add(2);
  run();
  Node& node = nodes.back();
  const TaskSet before = node.active;
  Plan plan = *node.member.log().plan();
  plan.assignments.at(node.member.incarnation()).active = nodes.front().active;
  node.member.on_record(std::make_shared<const Plan>(plan), node.position, now);
  plan.epoch = Epoch{1000};
  CHECK_THROWS_AS(node.member.on_record(std::make_shared<const Plan>(plan), node.position + 1, now),
                  BrokenInvariant);
  CHECK(node.active == before);
}

TEST_CASE_FIXTURE(Lockstep, "a leader that nobody can succeed stays until all moves are over") {
  add(2);
  run();
  nodes.pop_front();
  Member& restarted = nodes.emplace_front(*this, 1).member;
  run_with_no_rebalance(12);
  restarted.set_presence(Presence::leaving);
  run_with_no_rebalance(12);
  REQUIRE(restarted.has_handed_over());

  stuck = nodes.back().active;
  are_tasks_stuck = true;
  add(1);
  run_with_no_rebalance(12);
  REQUIRE_FALSE(restarted.plan()->revocations.empty());
  CHECK_FALSE(restarted.has_handed_over());
  are_tasks_stuck = false;
  run_with_no_rebalance(12);
  CHECK(restarted.has_handed_over());
}

TEST_CASE_FIXTURE(Lockstep, "a member with no plan reads the log again once a write is refused") {
  add(1);
  run();
  add(1);
  Node& node = nodes.back();
  // As if it had read this far in a log that has been replaced.
  node.position = std::ssize(log);
  node.member.on_append_refused();
  CHECK(node.position == 0);
  run();
  node.member.on_append_refused();
  CHECK(node.position > 0);
}

TEST_CASE_FIXTURE(Lockstep, "a member that a plan leaves out starts another incarnation") {
  add(2);
  run();
  Node& node = nodes.back();
  const Incarnation before = node.member.incarnation();
  Plan plan = *node.member.log().plan();
  plan.epoch = Epoch{1000};
  plan.assignments.erase(before);
  node.member.on_record(std::make_shared<const Plan>(plan), node.position, now);
  CHECK(node.member.incarnation() != before);
  CHECK(node.active.empty());
}

TEST_CASE_FIXTURE(
    Lockstep, "two hundred members share two thousand tasks evenly, through deaths and starts") {
  shape.parts.assign(4, {500, true});
  // Then no process names a silence limit, and so none writes several statuses a second.
  unlogged = {0, 1, 2, 3};
  add(200);
  for (int round = 0; round < 6; ++round) {
    for (int death = 0; round > 0 && death < 10; ++death)
      death % 2 == 0 ? nodes.pop_front() : nodes.pop_back();
    run(6);
    add(200 - static_cast<int>(nodes.size()));
    run(16);
    TaskSet active;
    TaskSet standby;
    for (const Node& node : nodes) {
      REQUIRE(node.active.size() == 10);
      REQUIRE(std::ranges::find_first_of(node.active, node.standby) == node.active.end());
      active.insert(node.active.begin(), node.active.end());
      standby.insert(node.standby.begin(), node.standby.end());
    }
    CHECK(active.size() == 2000);
    CHECK(standby.size() == 2000);
  }
}

}  // namespace
}  // namespace weir::detail::cluster

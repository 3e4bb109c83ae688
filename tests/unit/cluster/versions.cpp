#include "cluster/versions.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "lockstep.hpp"

namespace weir::detail::cluster {
namespace {

Shape::Part part(std::set<std::string> sources, std::set<std::string> changelogs) {
  return {4, !changelogs.empty(), std::move(sources), std::move(changelogs)};
}

Shape first_version() { return {1, {part({"in"}, {"counts"})}}; }
/// The sub-topology of the first has another number here, and one more input and store.
Shape second_version() {
  return {2, {part({"notes"}, {"noted"}), part({"in", "rates"}, {"counts", "rates"})}};
}

std::size_t count_in(const TaskSet& tasks, std::int32_t subtopology) {
  return static_cast<std::size_t>(std::ranges::count(tasks, subtopology, &TaskId::subtopology));
}

struct Rollout : Lockstep {
  Node& start(Shape version) {
    shape = std::move(version);
    add(1);
    run();
    return nodes.back();
  }
  void end(const Node& node) {
    nodes.remove_if([&](const Node& each) { return &each == &node; });
    run();
  }
};

TEST_CASE_FIXTURE(Rollout, "two versions share the tasks that both have, each by its own numbers") {
  const Node& old = start(first_version());
  const Node& young = start(second_version());
  CHECK(count_in(young.active, 0) == 4);
  CHECK(count_in(young.active, 1) == 2);
  REQUIRE(old.active.size() == 2);
  for (const TaskId task : old.active) CHECK_FALSE(young.active.contains({1, task.partition}));
  CHECK(young.member.plan()->shape == second_version());

  end(old);
  CHECK(young.active.size() == 8);
  CHECK(young.member.log().plan()->shape == second_version());
  CHECK(young.member.log().plan()->versions.empty());
}

TEST_CASE_FIXTURE(Rollout,
                  "a task goes back to the older version only when none of its own is left") {
  const Node& old = start(first_version());
  const Node& young = start(second_version());
  const Node& other = start(second_version());
  const std::size_t kept = old.active.size();
  end(other);
  const Node& late = start(first_version());
  CHECK(old.active.size() + late.active.size() == kept);
  end(young);
  CHECK(old.active.size() == 2);
  CHECK(late.active.size() == 2);
}

TEST_CASE_FIXTURE(Rollout, "the last of a version hands over what it can, and keeps the rest") {
  Node& old = start(second_version());
  const Node& young = start(first_version());
  old.member.set_presence(Presence::leaving);
  CHECK_FALSE(old.member.has_handed_over());
  run();
  CHECK(old.member.has_handed_over());
  CHECK(young.active.size() == 4);
  CHECK(old.member.retiring_tasks() == TaskSet{{0, 0}, {0, 1}, {0, 2}, {0, 3}});
}

TEST_CASE_FIXTURE(Rollout, "a version that cannot be matched waits, and knows why") {
  Shape running = second_version();
  Shape other;
  std::string reason;
  SUBCASE("joined inputs") {
    other = {3, {part({"in", "notes"}, {})}};
    reason = "in and notes in one task";
  }
  SUBCASE("split inputs") {
    other = {3, {part({"in"}, {}), part({"rates"}, {})}};
    reason = "in and rates in one task";
  }
  SUBCASE("a store behind another input") {
    other = {3, {part({"in"}, {}), part({"keys"}, {"counts"})}};
    reason = "writes counts from";
  }
  const Node& old = start(running);
  const Node& young = start(other);
  CHECK(young.active.empty());
  CHECK(young.member.log().plan()->shape == running);
  CHECK(why_kept_out(young.member.log(), other).value_or("").find(reason) != std::string::npos);
  end(old);
  CHECK(young.active.size() == 4 * other.parts.size());
}

TEST_CASE_FIXTURE(Rollout, "a plan of two versions and its statuses survive their encoding") {
  start(first_version());
  const Node& young = start(second_version());
  const SharedPlan plan = young.member.log().plan();
  CHECK(*std::get<SharedPlan>(decode_log_record(encode(plan)).value_or(Halt{})) == *plan);
  const SharedStatus status = young.member.log().statuses().begin()->second.status;
  CHECK(status->silence_limit == 1s);
  CHECK(*std::get<SharedStatus>(decode_log_record(encode(status)).value_or(Halt{})) == *status);
}

}  // namespace
}  // namespace weir::detail::cluster

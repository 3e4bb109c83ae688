#include <doctest/doctest.h>

#include "lockstep.hpp"

namespace weir::detail::cluster {
namespace {

std::size_t tasks_at_work(const Lockstep& site) {
  std::size_t count = 0;
  for (const Lockstep::Node& node : site.nodes) count += node.is_frozen ? 0 : node.active.size();
  return count;
}

TEST_CASE("standbys take over after a second of silence, whoever has fallen silent") {
  for (int victim = 0; victim < 3; ++victim) {
    CAPTURE(victim);
    Lockstep site;
    site.shape.parts = {{6, true}};
    site.add(3);
    site.run(50);
    std::next(site.nodes.begin(), victim)->is_frozen = true;
    site.run_with_no_rebalance(6);
    CHECK(tasks_at_work(site) == 4);
    site.run_with_no_rebalance(10);
    CHECK(tasks_at_work(site) == 6);
  }
}

TEST_CASE_FIXTURE(Lockstep, "a suspect's tasks move only once it is fenced") {
  add(2);
  run(50);
  nodes.front().is_frozen = true;
  does_fencing_end = false;
  run_with_no_rebalance(30);
  CHECK(to_fence == std::set{nodes.front().member.incarnation()});
  CHECK(nodes.back().active.size() == 2);
}

TEST_CASE_FIXTURE(Lockstep, "a process stops counting as an owner before its standbys take over") {
  add(2);
  run(50);
  CHECK(nodes.back().member.owner_until() > now);
  nodes.back().is_frozen = true;
  does_fencing_end = false;
  for (int round = 0; round < 30 && to_fence.empty(); ++round) run_with_no_rebalance(1);
  REQUIRE(!to_fence.empty());
  CHECK(nodes.back().member.owner_until() < now);
  CHECK(nodes.back().member.lease_end() > now);
}

TEST_CASE_FIXTURE(Lockstep, "a process on a slow link counts as an owner without a gap") {
  add(2);
  run(50);
  Member& member = nodes.back().member;
  std::int64_t& position = nodes.back().position;
  nodes.back().is_frozen = true;
  // It goes on writing, and reads the log as it was 1.2 s ago.
  std::deque<std::int64_t> ends(12, position);
  for (int round = 0; round < 150; ++round, ends.pop_front()) {
    for (; position < ends.front(); ++position)
      member.on_record(log[static_cast<std::size_t>(position)], position, now);
    member.step(position, now);
    run_with_no_rebalance(1);
    ends.push_back(std::ssize(log));
    if (round >= 50) CHECK(member.owner_until() > now);
  }
  CHECK(nodes.back().active.size() == 2);
}

TEST_CASE_FIXTURE(Lockstep, "silence is left to the group where a move would cost more") {
  SUBCASE("with a store that has no changelog") { unlogged = {0}; }
  SUBCASE("with standbys that lag") { do_standbys_catch_up = false; }
  add(2);
  run(50);
  REQUIRE(nodes.back().active.size() == 2);
  nodes.back().is_frozen = true;
  run_with_no_rebalance(60);
  CHECK(nodes.front().active.size() == 2);
}

TEST_CASE_FIXTURE(Lockstep, "a stalled broker makes no suspect, though one finds it again later") {
  add(3);
  run(50);
  const Epoch before = nodes.front().member.log().epoch();
  is_broker_stalled = nodes.back().is_frozen = true;
  run_with_no_rebalance(50);
  is_broker_stalled = false;
  run_with_no_rebalance(15);
  nodes.back().is_frozen = false;
  run_with_no_rebalance(60);
  CHECK(nodes.front().member.log().epoch() == before);
}

TEST_CASE_FIXTURE(Lockstep, "a process that was frozen itself suspects nobody") {
  add(2);
  run(50);
  const Epoch before = nodes.front().member.log().epoch();
  now += 5s;
  nodes.back().is_frozen = true;
  run_with_no_rebalance(15);
  CHECK(nodes.front().member.log().epoch() == before);
}

TEST_CASE_FIXTURE(Lockstep, "one that was suspected wrongly is given longer, for a while") {
  add(2);
  run(50);
  Node& node = nodes.back();
  const auto is_dropped_after = [&](int rounds) {
    const Incarnation before = node.member.incarnation();
    node.is_frozen = true;
    run_with_no_rebalance(rounds);
    node.is_frozen = false;
    run_with_no_rebalance(2);
    node.member.on_ready(node.member.incarnation());
    run_with_no_rebalance(60);
    return node.member.incarnation() != before;
  };
  CHECK(is_dropped_after(15));
  CHECK_FALSE(is_dropped_after(15));
  run_with_no_rebalance(600);
  CHECK(is_dropped_after(15));
}

}  // namespace
}  // namespace weir::detail::cluster

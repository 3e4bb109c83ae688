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

TEST_CASE_FIXTURE(Lockstep, "few processes read the pulses, and others step in if those all die") {
  shape.parts = {{40, false}};
  add(10);
  run(50);
  const auto is_watching = [](const Node& node) {
    return !node.is_frozen && node.member.is_watching();
  };
  REQUIRE(std::ranges::count_if(nodes, is_watching) == Member::watchers);
  int deaths = 0;
  int rounds = 0;
  SUBCASE("the leader and a deputy") { deaths = 2, rounds = 16; }
  SUBCASE("all of them") { deaths = Member::watchers, rounds = 40; }
  for (Node& node : nodes) node.is_frozen = is_watching(node) && deaths-- > 0;
  run_with_no_rebalance(rounds);
  CHECK(tasks_at_work(*this) == 40);
  run_with_no_rebalance(30);
  CHECK(std::ranges::count_if(nodes, is_watching) == Member::watchers);
}

TEST_CASE_FIXTURE(Lockstep,
                  "a settled process writes no status, and stays an owner by its pulses") {
  add(6);
  SUBCASE("as usual") {}
  SUBCASE("or by the log, while pulses are lost") { are_pulses_lost = true; }
  run(80);
  const auto settled = std::ssize(log);
  for (int round = 0; round < 200; ++round) {
    run_with_no_rebalance(1);
    for (const Node& node : nodes) REQUIRE(node.member.lease().owner_until() > now);
  }
  CHECK(std::all_of(log.begin() + settled, log.end(),
                    [](const LogRecord& record) { return std::holds_alternative<Pulse>(record); }));
}

TEST_CASE("a pulse prolongs a lease, but cannot bring back one that has lapsed") {
  Lease lease{10s};
  const Instant start{1h};
  lease.on_logged(1, 1s, start);
  lease.on_read_back(1);
  lease.on_pulse_sent(2, start + 500ms);
  lease.on_pulse_written(2, start + 999ms);
  CHECK(lease.owner_until() == start + 1500ms);
  lease.on_pulse_sent(3, start + 1400ms);
  lease.on_pulse_written(3, start + 1500ms);
  CHECK(lease.owner_until() == start + 1500ms);
  CHECK(!lease.do_pulses_count());
  lease.on_logged(4, 1s, start + 2s);
  lease.on_read_back(4);
  CHECK(lease.owner_until() == start + 3s);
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
  CHECK(nodes.back().member.lease().owner_until() > now);
  nodes.back().is_frozen = true;
  does_fencing_end = false;
  for (int round = 0; round < 30 && to_fence.empty(); ++round) run_with_no_rebalance(1);
  REQUIRE(!to_fence.empty());
  CHECK(nodes.back().member.lease().owner_until() < now);
  CHECK(nodes.back().member.lease().member_until() > now);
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
    if (round >= 50) CHECK(member.lease().owner_until() > now);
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

#include <doctest/doctest.h>

#include <algorithm>
#include <list>
#include <utility>

#include "base/task_errors.hpp"
#include "cluster/member.hpp"

namespace weir::detail::cluster {
namespace {

using namespace std::chrono_literals;

/// Members that share a log and move in lockstep. The first that is alive leads.
struct Lockstep {
  struct Node final : MemberEffects {
    Node(Lockstep& site, std::int64_t number)
        : site{site},
          name{std::to_string(number)},
          member{{{name, number, true}, 10s, {{1, 500}}}, site.shape, *this} {
      member.renew("");
      member.on_ready(member.incarnation());
    }

    void append(LogRecord record) override { site.log.push_back(std::move(record)); }
    void find_log_end(std::int64_t round) override {
      member.leader()->on_log_end(round, std::ssize(site.log));
    }
    void describe_group(std::int64_t round) override {
      std::set<std::string> names;
      for (const Node& node : site.nodes) names.insert(node.name);
      member.leader()->on_group(round, names);
    }
    void fence(Incarnation incarnation) override { site.to_fence.insert(incarnation); }
    void trim_log(std::int64_t /*offset*/) override {}
    std::int64_t random_id() override { return ++site.last_id; }
    void assign(const TaskSet& given, const TaskSet& to_follow) override {
      active = given;
      standby = to_follow;
    }
    void begin_incarnation(Incarnation /*next*/, std::string_view /*why*/) override {
      active.clear();
    }
    void read_log_again(std::optional<std::int64_t> offset) override {
      position = offset.value_or(0);
    }
    void halt(const std::string& /*reason*/) override {}
    [[nodiscard]] TaskSet held() const override {
      return site.are_tasks_stuck ? site.stuck : active;
    }
    [[nodiscard]] std::map<TaskId, Copy> copies() const override {
      std::map<TaskId, Copy> warm;
      for (const TaskId task : site.do_standbys_catch_up ? standby : TaskSet{})
        warm[task] = {1, true};
      return warm;
    }

    Lockstep& site;
    std::string name;
    Member member;
    std::int64_t position = 0;
    TaskSet active;
    TaskSet standby;
  };

  void add(int count) {
    for (; count > 0; --count) nodes.emplace_back(*this, ++last_id);
  }

  void run(int rounds = 12) {
    for (Node& node : nodes) node.member.on_rebalance(&node == &nodes.front());
    for (; rounds > 0; --rounds, now += 100ms) {
      for (Node& node : nodes) {
        for (; node.position < std::ssize(log); ++node.position)
          node.member.on_record(log[static_cast<std::size_t>(node.position)], node.position, now);
        node.member.step(node.position, now);
      }
      for (const Incarnation each :
           does_fencing_end ? std::exchange(to_fence, {}) : std::set<Incarnation>{})
        nodes.front().member.leader()->on_fenced(each);
    }
  }

  Shape shape{1, {{4, true}}};
  Instant now{1h};
  std::vector<LogRecord> log;
  std::list<Node> nodes;
  std::int64_t last_id = 0;
  std::set<Incarnation> to_fence;
  bool does_fencing_end = true;
  bool do_standbys_catch_up = true;
  bool are_tasks_stuck = false;
  TaskSet stuck;
};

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

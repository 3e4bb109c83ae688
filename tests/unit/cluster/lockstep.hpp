#pragma once

#include <list>
#include <utility>

#include "cluster/member.hpp"

namespace weir::detail::cluster {

using namespace std::chrono_literals;

/// Members that share a log and move in lockstep. The first that is alive leads.
struct Lockstep {
  struct Node final : MemberEffects {
    Node(Lockstep& site, std::int64_t number)
        : site{site},
          name{std::to_string(number)},
          member{{{name, number}, 10s, {{1, 500}}, site.unlogged}, site.shape, *this} {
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
    void send_pulse(const Pulse& pulse) override {
      site.pulses.push_back(pulse);
      unacknowledged.push_back(pulse.sequence);
    }
    void on_suspect(const Process& /*process*/) override {}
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
    std::size_t pulses_read = 0;
    std::vector<std::int64_t> unacknowledged;
    TaskSet active;
    TaskSet standby;
    /// It stays in the group.
    bool is_frozen = false;
  };

  void add(int count) {
    for (; count > 0; --count) nodes.emplace_back(*this, ++last_id);
  }

  void run(int rounds = 12) {
    for (Node& node : nodes) node.member.on_rebalance(&node == &nodes.front());
    run_with_no_rebalance(rounds);
  }

  /// A round takes 100 ms.
  void run_with_no_rebalance(int rounds) {
    for (; rounds > 0; --rounds, now += 100ms) {
      for (Node& node : nodes) {
        if (node.is_frozen) continue;
        while (!is_broker_stalled && node.position < std::ssize(log)) {
          const std::int64_t offset = node.position++;
          node.member.on_record(log[static_cast<std::size_t>(offset)], offset, now);
        }
        if (!is_broker_stalled && !are_pulses_lost) take_pulses(node);
        node.member.step(node.position, now);
      }
      for (const Incarnation each :
           does_fencing_end ? std::exchange(to_fence, {}) : std::set<Incarnation>{}) {
        for (Node& node : nodes) {
          if (node.member.leader() != nullptr) node.member.leader()->on_fenced(each);
        }
      }
    }
  }

  void take_pulses(Node& node) {
    for (const std::int64_t sequence : std::exchange(node.unacknowledged, {}))
      node.member.on_pulse_written(sequence, now);
    for (; node.member.is_watching() && node.pulses_read < pulses.size(); ++node.pulses_read)
      node.member.on_heartbeat(pulses[node.pulses_read], now);
    node.pulses_read = pulses.size();
  }

  Shape shape{1, {{4, true}}};
  Instant now{1h};
  std::vector<LogRecord> log;
  std::vector<Pulse> pulses;
  std::list<Node> nodes;
  std::int64_t last_id = 0;
  std::set<Incarnation> to_fence;
  std::set<std::int32_t> unlogged;
  bool is_broker_stalled = false;
  bool are_pulses_lost = false;
  bool does_fencing_end = true;
  bool do_standbys_catch_up = true;
  bool are_tasks_stuck = false;
  TaskSet stuck;
};

}  // namespace weir::detail::cluster

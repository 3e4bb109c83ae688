#include "cluster.hpp"
#include "payments.hpp"

// Topics are deleted and created again under a running application.
//
//   orders, feed-N   KEY -> ID. The first is read by name, and the others by a pattern
//   counted          KEY -> ID, and the key's count. It is read back, so it is always exact
//   seen             The same again, as plain output

namespace weir::simulation {
namespace {

using detail::Guarantee;

constexpr std::array inputs{"orders", "feed-0", "feed-1"};
constexpr std::int64_t keys = 6;
constexpr const char* lost_changelog = "was deleted, re-created or truncated";

Topology counting_topology() {
  const auto& text = serde::string;
  Topology topology;
  topology.sink("counted", counted(topology, "orders", topology.source("orders", text, text)), text,
                text);
  topology.sink("counted",
                counted(topology, "feeds", topology.source(TopicPattern{"feed-.*"}, text, text)),
                text, text);
  topology.sink("seen", counted(topology, "totals", topology.source("counted", text, text)), text,
                text);
  return topology;
}

/// What is created again, and what must come of it.
enum class Case {
  inputs,
  /// By default.
  changelog_refused,
  /// Under lost.state.action=rewrite, with one machine whose disk has the commit.
  changelog_rewritten,
  /// Under that setting at any moment. A process that lacks the commit must refuse.
  changelog_at_risk,
};

class Recreation {
 public:
  Recreation(std::uint64_t seed, bool is_logging) : time_{seed, is_logging} {
    if (case_ == Case::inputs) cluster_.settings().set("lost.input.action", "skip");
    if (case_ >= Case::changelog_rewritten) cluster_.settings().set("lost.state.action", "rewrite");
    for (const char* topic : {"orders", "feed-0", "feed-1", "counted", "seen"})
      server_.create_topic({topic, partitions_});
  }

  Report run() {
    cluster_.start_all();
    case_ == Case::inputs ? lose_inputs() : lose_changelog();
    cluster_.finish();
    if (case_ == Case::changelog_refused && !cluster_.has_refused())
      audit_.fail("a lost changelog has not been refused");
    if (const auto broken = find_wrong_count(audit_.history(), cluster_.guarantee()))
      audit_.fail(*broken);
    if (cluster_.guarantee() != Guarantee::at_most_once && !cluster_.has_refused()) {
      if (const std::string lack = first_unseen(1); !lack.empty()) audit_.fail("lost: " + lack);
    }
    cluster_.count("records") = next_id_ - 1;
    if (case_ != Case::inputs) ++cluster_.count(cluster_.has_refused() ? "refused" : "rewritten");
    return cluster_.report();
  }

 private:
  void lose_inputs() {
    for (std::int64_t rounds = time_.between(3, 6); rounds > 0; --rounds) {
      send_for_a_while();
      if (time_.percent(50)) cluster_.strike();
      const std::string topic = time_.one_of(inputs);
      if (time_.percent(50)) {
        recreate_during_commit(topic);
      } else {
        time_.after(time_.between(0ms, 300ms), time_.outside(), [this, topic] { recreate(topic); });
      }
      cluster_.disturb_until(time_.now() + 1s);
    }
    send_for_a_while();
    settle();
  }

  void lose_changelog() {
    // A changelog with no record has nothing to lose.
    settle();
    if (case_ == Case::changelog_rewritten) {
      time_.run_for(1500ms);
    } else {
      cluster_.allow_refusal(case_ == Case::changelog_refused
                                 ? lost_changelog
                                 : "This process does not have the committed state");
      if (time_.percent(50)) cluster_.strike();
      send_for_a_while();
    }
    const std::string topic = changelog_of(time_.percent(50) ? "orders" : "feeds");
    if (case_ != Case::changelog_rewritten && time_.percent(50)) {
      recreate_during_commit(topic);
    } else {
      recreate(topic);
    }
    cluster_.disturb_until(time_.now() + 1s);
    for (std::int64_t faults = time_.between(0, 3); faults > 0; --faults) {
      cluster_.strike();
      send_for_a_while();
    }
    // The loss shows at the next write, which is a fault of its own.
    cluster_.await_calm();
    send_to_every_key();
    cluster_.disturb_until(time_.now() + 1s);
    settle();
    if (cluster_.has_refused()) return;
    // Only a restore shows what the new changelog holds.
    cluster_.begin_stop(100);
    cluster_.await_stop();
    for (Cluster::Machine& machine : cluster_.machines()) machine.disk = Disk{};
    if (case_ != Case::changelog_refused) cluster_.forbid_refusal();
    cluster_.start_all();
    settle();
  }

  /// Waits for rest, and then has every key's state shown once more.
  void settle() {
    const auto await = [&](std::int64_t first_id) {
      cluster_.await([&] {
        const std::string complaint = cluster_.unrest(3 * static_cast<std::size_t>(partitions_));
        return complaint.empty() ? first_unseen(first_id) : complaint;
      });
    };
    await(cluster_.guarantee() == Guarantee::at_most_once ? INT64_MAX : 1);
    const std::int64_t first_calm = next_id_;
    send_to_every_key();
    await(first_calm);
  }

  void send_to_every_key() {
    for (const char* topic : inputs) {
      for (std::int64_t key = 0; key < keys; ++key) send(topic, key);
    }
  }

  /// The commit's offsets are held up on their way, after the writer has checked its topics.
  void recreate_during_commit(const std::string& topic) {
    server_.before_next_offsets = [this, topic, until = time_.now() + 700ms] {
      if (time_.now() > until) return;
      ++cluster_.count("during_commit");
      recreate(topic);
    };
    time_.after(700ms, time_.outside(), [this, topic, before = recreations_] {
      if (recreations_ == before) recreate(topic);
    });
  }

  void recreate(const std::string& topic) {
    const MemoryBroker::Topic* old = server_.find(topic);
    if (old == nullptr) return;
    ++recreations_;
    const bool is_input = !topic.ends_with("-changelog");
    const Span gap = time_.percent(50) ? 0ms : time_.between(0ms, time_.percent(70) ? 300ms : 3s);
    const auto create = [this, topic, is_input, settings = old->settings] {
      server_.create_topic({topic, partitions_, -1, settings});
      // Often enough to pass the old offsets, which then show nothing.
      for (std::int64_t left = time_.between(0, 40); left > 0 && is_input; --left)
        send(topic, time_.between(0, keys - 1));
    };
    const char* kind = !is_input ? "changelog" : topic == "orders" ? "input" : "match";
    cluster_.note_fault(fmt::format("recreated_{}", kind), server_.host(), gap);
    time_.log(time_.outside(), "{} is deleted", topic);
    server_.delete_topic(topic);
    kept_.erase(topic);
    gap == 0ms ? create() : time_.after(gap, time_.outside(), create);
  }

  void send_for_a_while() {
    for (std::int64_t bursts = time_.between(1, 6); bursts > 0; --bursts) {
      for (std::int64_t left = time_.between(1, 12); left > 0; --left) {
        const char* topic = time_.one_of(inputs);
        send(topic, time_.between(0, keys - 1));
      }
      time_.run_for(time_.between(0ms, 250ms));
    }
  }

  void send(const std::string& topic, std::int64_t number) {
    if (server_.find(topic) == nullptr) return;
    const std::string key = fmt::format("{}-{}", topic.front(), number);
    kept_[topic].push_back(next_id_);
    server_.append({topic, partition_of(key, partitions_)},
                   {key, std::to_string(next_id_++), detail::system_now()});
  }

  /// Of the records from that id on, which the present topics hold.
  [[nodiscard]] std::string first_unseen(std::int64_t first_id) const {
    const std::set<std::int64_t> seen = ids_in(audit_.history(), "seen");
    for (const auto& [topic, ids] : kept_) {
      for (const std::int64_t id : ids) {
        if (id >= first_id && !seen.contains(id))
          return fmt::format("record {} of {} has no result", id, topic);
      }
    }
    return {};
  }

  Scheduler time_;
  Case case_ = time_.percent(60) ? Case::inputs : static_cast<Case>(time_.between(1, 3));
  std::int32_t partitions_ = static_cast<std::int32_t>(time_.between(1, 2));
  Topology topology_ = counting_topology();
  Cluster cluster_{time_,
                   {.most_machines = case_ == Case::changelog_rewritten ? 1 : 3,
                    .keeps_disks = case_ == Case::changelog_rewritten},
                   [this]() -> const Topology& { return topology_; }};
  MemoryBroker& server_ = cluster_.server();
  Audit& audit_ = cluster_.audit();
  /// By input: the ids that have been sent since it was last created.
  std::map<std::string, std::vector<std::int64_t>> kept_;
  std::int64_t next_id_ = 1;
  std::int64_t recreations_ = 0;
};

}  // namespace

Report run_recreation(std::uint64_t seed, bool is_logging) {
  return Recreation{seed, is_logging}.run();
}

}  // namespace weir::simulation

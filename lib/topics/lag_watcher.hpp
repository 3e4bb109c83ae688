#pragma once

#include <map>
#include <set>
#include <variant>

#include "broker/async_calls.hpp"
#include "broker/clients.hpp"
#include "cluster/supervisor.hpp"
#include "topics/heartbeat_exchange.hpp"
#include "topics/topic_catalog.hpp"
#include "weir/application.hpp"

namespace weir::detail {

/// Where a run ends.
struct RunGoal {
  [[nodiscard]] std::optional<std::int64_t> end_of(const TopicPartition& input) const {
    return input_ends.contains(input) ? std::optional{input_ends.at(input)} : std::nullopt;
  }

  /// A run to the end and `idle.advance.ms` must see at one moment that nothing is left anywhere,
  /// so they go by all tasks' commits and not by heartbeats.
  [[nodiscard]] bool goes_by_commits(const Config& config) const {
    return until != Until::stopped || config.idle_advance;
  }

  Until until = Until::stopped;
  /// In a run to the end: where the topics that others write ended at the start.
  broker::Offsets input_ends = {};
};

/// The part of the coordinator that finds out how far all tasks have got: for the watermarks, to
/// let time pass in idle tasks, and to run to the end. It asks the broker where its own tasks'
/// inputs end, and about any task for which no other process speaks.
class LagWatcher {
 public:
  /// The tasks of this process.
  struct Tasks {
    std::function<void(TaskId, std::variant<WatermarkNews, InputEnds, Finish>)> tell;
    std::function<std::map<TaskId, Timestamp>()> stream_times;
    std::function<bool()> await_news;
    /// Adds what the task itself knows, if anything.
    std::function<void(TaskId, TaskProgress&)> fill_in;
  };

  LagWatcher(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
             TopicCatalog& catalog, const RunGoal& goal, const cluster::Supervisor& supervisor,
             Coordination& coordination, const broker::AsyncCalls& calls, Tasks tasks);

  /// `is_running` once this process runs all its tasks. Returns when it should next be called.
  Instant step(bool is_running);
  void on_finished(TaskId task, std::int32_t tier) {
    finishing_.erase(task);
    finished_.emplace(task, tier);
  }
  /// In a run to the end: all is processed, punctuated and committed.
  [[nodiscard]] bool has_reached_end() const { return has_reached_end_; }

 private:
  /// Between two surveys. Empty if none is needed.
  [[nodiscard]] std::optional<Duration> pause() const;
  [[nodiscard]] bool is_finishing();
  void begin_survey();
  void on_survey(const std::map<TaskId, Timestamp>& stream_times, Timestamp asked_at);
  void confirm_idle(const std::set<std::size_t>& lagging, Timestamp asked_at) const;
  [[nodiscard]] bool is_finished(TaskId task, std::int32_t tier) const;
  void finish_tiers();

  const Config& config_;
  const Blueprint& blueprint_;
  broker::Clients& clients_;
  TopicCatalog& catalog_;
  const RunGoal& goal_;
  const cluster::Supervisor& supervisor_;
  Coordination& coordination_;
  const broker::AsyncCalls& calls_;
  Tasks tasks_;
  ProgressReview review_;
  /// Empty while a survey is under way.
  std::optional<Instant> last_survey_ = Instant{};
  /// When the last one began.
  Instant asked_;
  std::uint64_t topology_ = blueprint_.hash();
  HeartbeatExchange exchange_{coordination_};
  /// A task that starts again has lost what it was asked, with the rest of its uncommitted work.
  std::map<TaskId, Generation> finishing_;
  std::set<std::pair<TaskId, std::int32_t>> finished_;
  bool is_running_ = false;
  bool has_reached_end_ = false;
};

}  // namespace weir::detail

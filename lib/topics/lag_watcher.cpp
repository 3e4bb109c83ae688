#include "topics/lag_watcher.hpp"

#include <xxhash.h>

#include <algorithm>

#include "upgrade/commits.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 40ms;
constexpr Duration longest_pause = HeartbeatExchange::repeat_interval;

/// The topics that each sub-topology reads just now.
struct Inputs {
  struct Topic {
    std::size_t source;
    std::string name;
    std::int32_t partitions;
  };

  Inputs(const Blueprint& blueprint, const TopicCatalog& catalog, std::uint64_t topology) {
    std::string names;
    for (const Subtopology& part : blueprint.subtopologies()) {
      std::vector<Topic>& topics = parts.emplace_back();
      std::int32_t most = 0;
      for (const std::size_t source : part.sources) {
        for (const auto& [name, count] : catalog.topics_of(source)) {
          topics.push_back({source, name, count});
          names += fmt::format("{} {} ", name, count);
          most = std::max(most, count);
        }
      }
      tasks += static_cast<std::size_t>(most);
    }
    hash = XXH64(names.data(), names.size(), topology);
  }

  /// With nothing known of them yet.
  [[nodiscard]] ProgressSurvey tasks_beyond(const HeartbeatExchange::Hearsay& hearsay) const {
    ProgressSurvey survey;
    for (std::int32_t part = 0; const std::vector<Topic>& topics : parts) {
      for (const Topic& topic : topics) {
        for (TaskId task{part, 0}; task.partition < topic.partitions; ++task.partition) {
          if (!hearsay.covers(task)) survey[task].inputs.push_back({topic.source, topic.name});
        }
      }
      ++part;
    }
    return survey;
  }

  std::vector<std::vector<Topic>> parts;
  std::size_t tasks = 0;
  std::uint64_t hash = 0;
};

ProgressSurvey ask_about(ProgressSurvey survey, const Blueprint& blueprint,
                         broker::Clients& clients, const RunGoal& goal) {
  std::vector<TopicPartition> lack_offsets;
  std::vector<TopicPartition> lack_ends;
  for (const auto& [id, task] : survey) {
    for (const TaskProgress::Input& input : task.inputs) {
      TopicPartition place{input.topic, id.partition};
      if (input.offset < 0) lack_offsets.push_back(place);
      // An input that has grown beyond this run's goal is not idle.
      if (blueprint.time_graph().needs_surveys() || !goal.input_ends.contains(place))
        lack_ends.push_back(std::move(place));
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  const auto committed = lack_offsets.empty()
                             ? broker::CommittedOffsets{}
                             : clients.group().committed_so_far(lack_offsets, broker::call_timeout);
  const auto ends =
      clients.admin().list_offsets(lack_ends, broker::Edge::end, broker::call_timeout);
  for (auto& [id, task] : survey) {
    broker::CommittedOffsets offsets;
    for (TaskProgress::Input& input : task.inputs) {
      const TopicPartition place{input.topic, id.partition};
      const auto end = ends.find(place);
      input.end = end != ends.end() ? end->second : goal.input_ends.at(place);
      input.goal = goal.end_of(place).value_or(input.end);
      if (const auto own = committed.find(place); own != committed.end())
        input.offset = offsets.insert(*own).first->second.offset;
    }
    if (!offsets.empty()) task.times = upgrade::read_checkpoint(offsets).times;
  }
  return survey;
}

}  // namespace

LagWatcher::LagWatcher(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                       TopicCatalog& catalog, const RunGoal& goal,
                       const cluster::Supervisor& supervisor, Coordination& coordination,
                       const broker::AsyncCalls& calls, Tasks tasks)
    : config_{config},
      blueprint_{blueprint},
      clients_{clients},
      catalog_{catalog},
      goal_{goal},
      supervisor_{supervisor},
      coordination_{coordination},
      calls_{calls},
      tasks_{std::move(tasks)},
      review_{blueprint_, config_.commit_interval,
              goal.until == Until::stopped ? config.idle_after : Duration{0}} {}

std::optional<Duration> LagWatcher::pause() const {
  if (is_running_ && goal_.until != Until::stopped) return shortest_pause;
  std::optional<Duration> pause;
  if (is_running_ && config_.idle_advance)
    pause = std::clamp<Duration>(*config_.idle_advance / 4, 50ms, longest_pause);
  if (!blueprint_.time_graph().needs_surveys() || supervisor_.active().empty()) return pause;
  // Others may be waiting to hear what follows from their news. Each process asks about its own
  // partitions for each digest, so a large application passes it on less often.
  const cluster::Member& member = coordination_.member();
  constexpr std::size_t tasks_a_millisecond = 25;
  const Duration least = std::clamp(Duration{member.shape().tasks() / tasks_a_millisecond},
                                    shortest_pause, pause.value_or(longest_pause));
  if (blueprint_.time_graph().has_timed_steps() && member.log().last_news() > asked_)
    return std::clamp(config_.commit_interval / 2, least, longest_pause);
  const bool is_moving = steady_now() - review_.last_change() < config_.commit_interval + 1s;
  if (is_moving && review_.is_replaying()) return least;
  const bool is_pressing =
      (is_moving && blueprint_.time_graph().has_timed_steps()) || tasks_.await_news();
  return std::clamp(is_pressing ? config_.commit_interval : longest_pause, least,
                    pause.value_or(longest_pause));
}

bool LagWatcher::is_finishing() {
  if (finishing_.empty()) return false;
  const auto running = supervisor_.running();
  std::erase_if(finishing_, [&](const auto& asked) {
    return !running.contains(asked.first) || running.at(asked.first) != asked.second;
  });
  return !finishing_.empty();
}

Instant LagWatcher::step(bool is_running) {
  is_running_ = is_running;
  if (!last_survey_ || is_finishing()) return Instant::max();
  const auto wanted = pause();
  if (!wanted) return Instant::max();
  if (steady_now() < *last_survey_ + *wanted) return *last_survey_ + *wanted;
  begin_survey();
  return Instant::max();
}

void LagWatcher::begin_survey() {
  last_survey_.reset();
  asked_ = steady_now();
  const Inputs inputs{blueprint_, catalog_, topology_};
  const bool goes_by_commits = goal_.goes_by_commits(config_);
  // Before the ends are asked for, so that those include all that came before a heartbeat.
  auto hearsay = goes_by_commits
                     ? HeartbeatExchange::Hearsay{inputs.hash, supervisor_.active()}
                     : exchange_.listen(inputs.hash, supervisor_.active(), inputs.tasks);
  ProgressReview::Knowledge known{{}, tasks_.stream_times(), system_now()};
  for (const auto& each : hearsay.heartbeats) known.heartbeats.push_back(each.heartbeat);
  // Shared, since a call and its answer are copied on their way.
  const auto survey = std::make_shared<ProgressSurvey>(inputs.tasks_beyond(hearsay));
  for (auto& [id, task] : *survey) {
    if (!goes_by_commits) tasks_.fill_in(id, task);
  }
  const auto before = std::make_shared<const std::pair<decltype(hearsay), decltype(known)>>(
      std::move(hearsay), std::move(known));
  calls_.run(
      [survey, &blueprint = blueprint_, &clients = clients_, &goal = goal_] {
        *survey = ask_about(std::move(*survey), blueprint, clients, goal);
        return Unit{};
      },
      [this, survey, before](std::optional<Unit> done) {
        last_survey_ = steady_now();
        if (!done) return catalog_.matches.doubt();
        const auto& [heard, knowledge] = *before;
        review_.take(std::move(*survey), knowledge, steady_now());
        if (blueprint_.time_graph().needs_surveys()) exchange_.tell(heard, review_);
        on_survey(knowledge.stream_times, knowledge.wall_time);
      });
}

void LagWatcher::on_survey(const std::map<TaskId, Timestamp>& stream_times, Timestamp asked_at) {
  if (blueprint_.time_graph().needs_surveys()) {
    for (const auto& [task, stream_time] : stream_times)
      tasks_.tell(task, review_.news(task, stream_time));
  }
  if (!is_running_) return;
  const std::set<std::size_t> lagging = review_.lagging();
  if (config_.idle_advance) confirm_idle(lagging, asked_at);
  if (goal_.until == Until::stopped || !lagging.empty()) return;
  if (!blueprint_.time_graph().needs_surveys() || review_.are_watermarks_committed())
    finish_tiers();
}

void LagWatcher::confirm_idle(const std::set<std::size_t>& lagging, Timestamp asked_at) const {
  for (const auto& [id, task] : review_.survey()) {
    // An empty repartition says nothing while those who write it have work left.
    const auto& upstream = blueprint_.subtopology(id.subtopology).upstream;
    if (std::ranges::find_first_of(upstream, lagging) != upstream.end()) continue;
    InputEnds news{{}, asked_at};
    for (const TaskProgress::Input& input : task.inputs) news.ends[input.topic] = input.goal;
    tasks_.tell(id, std::move(news));
  }
}

/// Windows that close for good must wait for the tiers ahead of them in every process.
bool LagWatcher::is_finished(TaskId task, std::int32_t tier) const {
  if (!blueprint_.has_tier(task.subtopology, tier)) return true;
  if (goal_.until == Until::end_of_complete_input)
    return review_.survey().at(task).times.ended_tiers > tier;
  return finished_.contains({task, tier}) || !supervisor_.active().contains(task);
}

/// Asks the first tier that has unfinished tasks. What they then emit is lag for the next survey.
void LagWatcher::finish_tiers() {
  const auto running = supervisor_.running();
  for (std::int32_t tier = 0; tier < blueprint_.time_graph().tier_count(); ++tier) {
    bool is_over = true;
    for (const auto& [id, task] : review_.survey()) {
      if (is_finished(id, tier)) continue;
      is_over = false;
      if (!running.contains(id)) continue;
      finishing_[id] = running.at(id);
      tasks_.tell(id, Finish{tier, goal_.until == Until::end_of_complete_input,
                             finished_.contains({id, tier})});
      last_survey_ = Instant{};
    }
    if (!is_over) return;
  }
  has_reached_end_ = true;
}

}  // namespace weir::detail

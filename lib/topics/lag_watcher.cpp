#include "topics/lag_watcher.hpp"

#include <algorithm>

#include "upgrade/commits.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 40ms;
constexpr Duration longest_pause = 1s;

ProgressSurvey take_survey(const Blueprint& blueprint, broker::Clients& clients,
                           const TopicCatalog& catalog, const RunGoal& goal) {
  std::map<TopicPartition, std::pair<TaskId, std::size_t>> readers;
  std::vector<TopicPartition> all;
  std::vector<TopicPartition> unknown;
  for (std::int32_t part = 0; part < std::ssize(blueprint.subtopologies()); ++part) {
    for (const std::size_t source : blueprint.subtopology(part).sources) {
      for (const auto& [topic, count] : catalog.topics_of(source)) {
        for (TopicPartition place{topic, 0}; place.partition < count; ++place.partition) {
          readers[place] = {{part, place.partition}, source};
          all.push_back(place);
          // An input that has grown beyond this run's goal is not idle.
          if (blueprint.time_graph().needs_surveys() || !goal.input_ends.contains(place))
            unknown.push_back(place);
        }
      }
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  const auto committed = clients.group().committed_so_far(all, broker::call_timeout);
  auto ends = clients.admin().list_offsets(unknown, broker::Edge::end, broker::call_timeout);
  broker::Offsets goals = goal.input_ends;
  goals.insert(ends.begin(), ends.end());
  ends.insert(goals.begin(), goals.end());

  ProgressSurvey survey;
  std::map<TaskId, broker::CommittedOffsets> by_task;
  for (const auto& [place, reader] : readers) {
    const auto& [task, source] = reader;
    const auto own = committed.find(place);
    survey[task].inputs.push_back({source, place.topic,
                                   own == committed.end() ? -1 : own->second.offset, ends.at(place),
                                   goals.at(place)});
    if (own != committed.end()) by_task[task].insert(*own);
  }
  for (const auto& [task, offsets] : by_task)
    survey[task].times = upgrade::read_checkpoint(offsets).times;
  return survey;
}

}  // namespace

LagWatcher::LagWatcher(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
                       TopicCatalog& catalog, const RunGoal& goal,
                       const cluster::Supervisor& supervisor, const broker::AsyncCalls& calls,
                       Tasks tasks)
    : config_{config},
      blueprint_{blueprint},
      clients_{clients},
      catalog_{catalog},
      goal_{goal},
      supervisor_{supervisor},
      calls_{calls},
      tasks_{std::move(tasks)},
      review_{blueprint_, config_.commit_interval} {}

std::optional<Duration> LagWatcher::pause() const {
  if (is_running_ && goal_.until != Until::stopped) return shortest_pause;
  std::optional<Duration> pause;
  if (is_running_ && config_.idle_advance)
    pause = std::clamp<Duration>(*config_.idle_advance / 4, 50ms, longest_pause);
  if (!blueprint_.time_graph().needs_surveys() || supervisor_.running().empty()) return pause;
  const bool is_moving = steady_now() - review_.last_change() < config_.commit_interval + 1s;
  if (is_moving && review_.is_replaying()) return shortest_pause;
  const bool is_pressing =
      (is_moving && blueprint_.time_graph().has_timed_steps()) || tasks_.await_news();
  return std::clamp(is_pressing ? config_.commit_interval : longest_pause, shortest_pause,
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
  last_survey_.reset();
  calls_.run([&blueprint = blueprint_, &clients = clients_, &catalog = catalog_,
              &goal = goal_] { return take_survey(blueprint, clients, catalog, goal); },
             [this, stream_times = tasks_.stream_times(),
              asked_at = system_now()](const std::optional<ProgressSurvey>& survey) {
               last_survey_ = steady_now();
               if (!survey) return catalog_.matches.doubt();
               review_.take(*survey, steady_now());
               on_survey(stream_times, asked_at);
             });
  return Instant::max();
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

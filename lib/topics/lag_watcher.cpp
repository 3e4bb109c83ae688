#include "topics/lag_watcher.hpp"

#include <algorithm>

#include "upgrade/commits.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 40ms;
constexpr Duration longest_pause = 1s;
/// One that is older no longer speaks for its tasks, which may have input that is being ignored.
constexpr Duration heartbeat_life = 3 * longest_pause;

/// With nothing known of them yet.
ProgressSurvey all_tasks(const Blueprint& blueprint, const TopicCatalog& catalog) {
  ProgressSurvey survey;
  for (std::int32_t part = 0; part < std::ssize(blueprint.subtopologies()); ++part) {
    for (const std::size_t source : blueprint.subtopology(part).sources) {
      for (const auto& [topic, count] : catalog.topics_of(source)) {
        for (TaskId task{part, 0}; task.partition < count; ++task.partition)
          survey[task].inputs.push_back({source, topic});
      }
    }
  }
  return survey;
}

ProgressSurvey ask_about(ProgressSurvey survey, const Blueprint& blueprint,
                         broker::Clients& clients, const RunGoal& goal) {
  std::vector<TopicPartition> all;
  std::vector<TopicPartition> unknown;
  for (const auto& [id, task] : survey) {
    for (const TaskProgress::Input& input : task.inputs) {
      all.push_back({input.topic, id.partition});
      // An input that has grown beyond this run's goal is not idle.
      if (blueprint.time_graph().needs_surveys() || !goal.input_ends.contains(all.back()))
        unknown.push_back(all.back());
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  const auto committed = clients.group().committed_so_far(all, broker::call_timeout);
  const auto ends = clients.admin().list_offsets(unknown, broker::Edge::end, broker::call_timeout);
  for (auto& [id, task] : survey) {
    broker::CommittedOffsets offsets;
    for (TaskProgress::Input& input : task.inputs) {
      const TopicPartition place{input.topic, id.partition};
      input.end = ends.contains(place) ? ends.at(place) : goal.input_ends.at(place);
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
  if (!blueprint_.time_graph().needs_surveys() || supervisor_.running().empty()) return pause;
  // Others may be waiting to hear what follows from their news.
  if (blueprint_.time_graph().has_timed_steps() &&
      coordination_.member().log().last_news() > asked_)
    return std::clamp(config_.commit_interval / 2, shortest_pause, longest_pause);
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
  asked_ = steady_now();
  ProgressSurvey wanted_tasks = all_tasks(blueprint_, catalog_);
  // Before the ends are asked for, so that those include all that came before a heartbeat.
  ProgressReview::Knowledge known{use_heartbeats(wanted_tasks), tasks_.stream_times(),
                                  system_now()};
  calls_.run([tasks = std::move(wanted_tasks), &blueprint = blueprint_, &clients = clients_,
              &goal = goal_] { return ask_about(tasks, blueprint, clients, goal); },
             [this, known = std::move(known)](const std::optional<ProgressSurvey>& survey) {
               last_survey_ = steady_now();
               if (!survey) return catalog_.matches.doubt();
               review_.take(*survey, known, steady_now());
               on_survey(known.stream_times, known.wall_time);
             });
  return Instant::max();
}

std::vector<Heartbeat> LagWatcher::use_heartbeats(ProgressSurvey& survey) const {
  const cluster::Member& member = coordination_.member();
  const cluster::SharedPlan plan = member.plan();
  // These two must see that nothing at all is left, at one moment.
  if (!plan || goal_.until != Until::stopped || config_.idle_advance) return {};
  std::vector<Heartbeat> used;
  for (const auto& [sender, heard] : member.log().heartbeats()) {
    if (!plan->assignments.contains(sender) || steady_now() - heard.time > heartbeat_life) continue;
    const cluster::TaskSet& tasks = plan->assignments.at(sender).active;
    if (heard.heartbeat.coverage != review_.coverage(survey, tasks)) continue;
    used.push_back(heard.heartbeat);
    for (const TaskId task : tasks) survey.erase(task);
  }
  return used;
}

void LagWatcher::send_heartbeat() {
  const cluster::SharedPlan plan = coordination_.member().plan();
  if (!plan || plan->assignments.size() < 2) return;
  Heartbeat heartbeat = review_.heartbeat(supervisor_.active());
  if (heartbeat == last_heartbeat_ && steady_now() < next_heartbeat_) return;
  next_heartbeat_ = steady_now() + longest_pause;
  coordination_.send(last_heartbeat_ = std::move(heartbeat));
}

void LagWatcher::on_survey(const std::map<TaskId, Timestamp>& stream_times, Timestamp asked_at) {
  if (blueprint_.time_graph().needs_surveys()) {
    for (const auto& [task, stream_time] : stream_times)
      tasks_.tell(task, review_.news(task, stream_time));
    send_heartbeat();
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

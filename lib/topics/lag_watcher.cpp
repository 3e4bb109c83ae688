#include "topics/lag_watcher.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_pause = 40ms;
constexpr Duration longest_pause = 1s;

}  // namespace

LagWatcher::LagWatcher(Connection& kafka, const cluster::Supervisor& supervisor,
                       const broker::AsyncCalls& calls, Tasks tasks)
    : kafka_{kafka},
      supervisor_{supervisor},
      calls_{calls},
      tasks_{std::move(tasks)},
      review_{kafka.blueprint, kafka.config.commit_interval} {}

bool LagWatcher::surveys_watermarks() const {
  return kafka_.blueprint.time_graph().needs_surveys() && !kafka_.ignores_watermarks;
}

std::optional<Duration> LagWatcher::pause() const {
  const Config& config = kafka_.config;
  if (is_running_ && kafka_.until != Until::stopped) return shortest_pause;
  std::optional<Duration> pause;
  if (is_running_ && config.idle_advance)
    pause = std::clamp<Duration>(*config.idle_advance / 4, 50ms, longest_pause);
  if (!surveys_watermarks() || supervisor_.running().empty()) return pause;
  const bool is_moving = steady_now() - review_.last_change() < config.commit_interval + 1s;
  if (is_moving && review_.is_replaying()) return shortest_pause;
  const bool is_pressing =
      (is_moving && kafka_.blueprint.time_graph().has_timed_steps()) || tasks_.await_news();
  // Without transactions the records do not wait for a commit, so the watermark has less time left.
  const Duration usual = config.commit_interval / (config.exactly_once() ? 1 : 2);
  return std::clamp(is_pressing ? usual : longest_pause, shortest_pause,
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
  calls_.run([&kafka = kafka_] { return take_survey(kafka); },
             [this, stream_times = tasks_.stream_times(),
              asked_at = system_now()](const std::optional<ProgressSurvey>& survey) {
               last_survey_ = steady_now();
               if (!survey) return kafka_.matches.doubt();
               review_.take(*survey, steady_now());
               on_survey(stream_times, asked_at);
             });
  return Instant::max();
}

ProgressSurvey LagWatcher::take_survey(Connection& kafka) {
  const Blueprint& blueprint = kafka.blueprint;
  std::map<TopicPartition, std::pair<TaskId, std::size_t>> readers;
  std::vector<TopicPartition> all;
  std::vector<TopicPartition> unknown;
  for (std::int32_t part = 0; part < std::ssize(blueprint.subtopologies()); ++part) {
    for (const std::size_t source : blueprint.subtopology(part).sources) {
      for (const auto& [topic, count] : kafka.topics_of(source)) {
        for (TopicPartition place{topic, 0}; place.partition < count; ++place.partition) {
          readers[place] = {{part, place.partition}, source};
          all.push_back(place);
          // An input that has grown beyond this run's goal is not idle.
          if (blueprint.time_graph().needs_surveys() || !kafka.input_ends.contains(place))
            unknown.push_back(place);
        }
      }
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  const auto committed = kafka.clients->group().committed_so_far(all, call_timeout);
  auto ends = kafka.clients->admin().list_offsets(unknown, broker::Edge::end, call_timeout);
  broker::Offsets goals = kafka.input_ends;
  goals.insert(ends.begin(), ends.end());
  ends.insert(goals.begin(), goals.end());

  ProgressSurvey survey;
  std::map<TaskId, InputPositions> positions;
  for (const auto& [place, reader] : readers) {
    const auto& [task, source] = reader;
    const auto own = committed.find(place);
    survey[task].inputs.push_back({source, place.topic,
                                   own == committed.end() ? -1 : own->second.offset, ends.at(place),
                                   goals.at(place)});
    if (own != committed.end())
      positions[task][place.topic].metadata = decode_commit_metadata(own->second.metadata);
  }
  for (const auto& [task, inputs] : positions) survey[task].times = CommittedTimes{inputs};
  return survey;
}

void LagWatcher::on_survey(const std::map<TaskId, Timestamp>& stream_times, Timestamp asked_at) {
  if (surveys_watermarks()) {
    for (const auto& [task, stream_time] : stream_times)
      tasks_.tell(task, review_.news(task, stream_time));
  }
  if (!is_running_) return;
  const std::set<std::size_t> lagging = review_.lagging();
  if (kafka_.config.idle_advance) confirm_idle(lagging, asked_at);
  if (kafka_.until == Until::stopped || !lagging.empty()) return;
  if (!surveys_watermarks() || review_.are_watermarks_committed()) finish_stages();
}

void LagWatcher::confirm_idle(const std::set<std::size_t>& lagging, Timestamp asked_at) const {
  for (const auto& [id, task] : review_.survey()) {
    // An empty repartition says nothing while those who write it have work left.
    const auto& upstream = kafka_.blueprint.subtopology(id.subtopology).upstream;
    if (std::ranges::find_first_of(upstream, lagging) != upstream.end()) continue;
    InputEnds news{{}, asked_at};
    for (const TaskProgress::Input& input : task.inputs) news.ends[input.topic] = input.goal;
    tasks_.tell(id, std::move(news));
  }
}

/// Windows that close for good must wait for the stages ahead of them in every process.
bool LagWatcher::is_finished(TaskId task, std::int32_t stage) const {
  if (!kafka_.blueprint.has_stage(task.subtopology, stage)) return true;
  if (kafka_.until == Until::end_of_complete_input)
    return review_.survey().at(task).times.get(CommittedTimes::Count::ended_stages) > stage;
  return finished_.contains({task, stage}) || !supervisor_.active().contains(task);
}

/// Asks the first stage that has unfinished tasks. What they then emit is lag for the next survey.
void LagWatcher::finish_stages() {
  const auto running = supervisor_.running();
  for (std::int32_t stage = 0; stage < kafka_.blueprint.time_graph().stage_count(); ++stage) {
    bool is_over = true;
    for (const auto& [id, task] : review_.survey()) {
      if (is_finished(id, stage)) continue;
      is_over = false;
      if (!running.contains(id)) continue;
      finishing_[id] = running.at(id);
      tasks_.tell(id, Finish{stage});
      last_survey_ = Instant{};
    }
    if (!is_over) return;
  }
  has_reached_end_ = true;
}

}  // namespace weir::detail

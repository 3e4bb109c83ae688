#include "actors/lag_watcher.hpp"

#include <algorithm>

namespace weir::detail {

using namespace std::chrono_literals;

LagWatcher::LagWatcher(Runtime& runtime, const Supervisor& supervisor, const Errands& errands)
    : runtime_{runtime},
      supervisor_{supervisor},
      errands_{errands},
      stages_{runtime.blueprint.flow_order()} {}

Instant LagWatcher::step(bool is_running) {
  const bool runs_to_end = runtime_.until == Until::end_of_input;
  const auto& idle_advance = runtime_.config.idle_advance;
  is_running_ = is_running;
  if (!is_running || (!runs_to_end && !idle_advance)) return Instant::max();
  if (!finishing_.empty()) {
    const auto running = supervisor_.running();
    std::erase_if(finishing_, [&](const auto& asked) {
      return !running.contains(asked.first) || running.at(asked.first).generation != asked.second;
    });
    if (!finishing_.empty()) return Instant::max();
  }
  if (!pace_.try_begin()) return pace_.next();
  const Duration pause =
      runs_to_end ? 40ms : std::clamp<Duration>(idle_advance.value_or(0ms) / 4, 50ms, 1s);
  errands_.run(take_survey, [this, runs_to_end, pause](const std::optional<Survey>& survey) {
    pace_.rest(pause);
    if (!survey) return;
    if (runtime_.config.idle_advance) confirm_idle(*survey);
    if (runs_to_end && is_running_ && survey->lagging.empty()) finish_stages();
  });
  return Instant::max();
}

LagWatcher::Survey LagWatcher::take_survey(Runtime& runtime) {
  const Blueprint& blueprint = runtime.blueprint;
  std::map<TopicPartition, std::size_t> readers;
  std::vector<TopicPartition> all;
  std::vector<TopicPartition> unbounded;
  for (std::size_t part = 0; part < blueprint.subtopologies().size(); ++part) {
    for (const std::size_t source : blueprint.subtopologies()[part].sources) {
      for (TopicPartition place{blueprint.topic(source), 0};
           place.partition < runtime.topics.partitions(place.topic); ++place.partition) {
        readers[place] = part;
        all.push_back(place);
        if (!runtime.input_ends.contains(place)) unbounded.push_back(place);
      }
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  Survey survey{system_now(), {}, {}};
  const auto committed = runtime.clients->group().committed(all, call_timeout);
  survey.ends =
      kafka::list_offsets(*runtime.clients->admin(), unbounded, kafka::Edge::end, call_timeout);
  survey.ends.insert(runtime.input_ends.begin(), runtime.input_ends.end());
  for (const auto& [place, part] : readers) {
    if (!committed.contains(place) || committed.at(place).offset < survey.ends.at(place)) {
      survey.lagging.insert(part);
    }
  }
  return survey;
}

void LagWatcher::confirm_idle(const Survey& survey) const {
  for (const auto& [id, task] : supervisor_.running()) {
    // An empty repartition says nothing while those who write it have work left.
    const auto& upstream = runtime_.blueprint.subtopology(id.subtopology).upstream;
    if (std::ranges::find_first_of(upstream, survey.lagging) != upstream.end()) continue;
    InputEnds news{{}, survey.time};
    for (const TopicPartition& place : runtime_.inputs_of(id)) {
      if (survey.ends.contains(place)) news.ends[place.topic] = survey.ends.at(place);
    }
    task.address.send(std::move(news));
  }
}

/// Asks the first stage that has unfinished tasks. What they then emit is lag for the next survey.
void LagWatcher::finish_stages() {
  const auto running = supervisor_.running();
  for (const std::int32_t stage : stages_) {
    for (const auto& [id, task] : running) {
      if (id.subtopology != stage || finished_.contains(id)) continue;
      finishing_[id] = task.generation;
      task.address.send(Finish{});
    }
    if (!finishing_.empty()) return pace_.rest(0ms);
  }
  has_reached_end_ = true;
}

}  // namespace weir::detail

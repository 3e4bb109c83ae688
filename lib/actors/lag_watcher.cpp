#include "actors/lag_watcher.hpp"

#include <algorithm>

namespace weir::detail {

using namespace std::chrono_literals;

LagWatcher::LagWatcher(Runtime& runtime, const Supervisor& supervisor, const Errands& errands)
    : runtime_{runtime},
      supervisor_{supervisor},
      errands_{errands},
      stages_{runtime.blueprint.flow_order()} {
  std::ranges::reverse(stages_);
}

Instant LagWatcher::step(bool is_running) {
  const bool runs_to_end = runtime_.until == Until::end_of_input;
  const auto& idle_advance = runtime_.config.idle_advance;
  if (!is_running || (!runs_to_end && !idle_advance)) return Instant::max();
  if (!finishing_.empty()) {
    const auto running = supervisor_.running();
    std::erase_if(finishing_, [&](TaskId task) { return !running.contains(task); });
    if (!finishing_.empty()) return Instant::max();
  }
  if (!pace_.try_begin()) return pace_.next();
  const Duration pause =
      runs_to_end ? 40ms : std::clamp<Duration>(idle_advance.value_or(0ms) / 4, 50ms, 1s);
  errands_.run(take_survey, [this, runs_to_end, pause](const std::optional<Survey>& survey) {
    pace_.rest(pause);
    if (!survey) return;
    if (runtime_.config.idle_advance) confirm_idle(*survey);
    if (runs_to_end && survey->lagging.empty()) finish_next_stage();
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
    task.send(std::move(news));
  }
}

void LagWatcher::finish_next_stage() {
  has_reached_end_ = stages_.empty();
  if (has_reached_end_) return;
  for (const auto& [id, task] : supervisor_.running()) {
    if (id.subtopology != stages_.back()) continue;
    finishing_.insert(id);
    task.send(Finish{});
  }
  stages_.pop_back();
  pace_.rest(0ms);
}

}  // namespace weir::detail

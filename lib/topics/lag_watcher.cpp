#include "topics/lag_watcher.hpp"

#include <algorithm>

namespace weir::detail {

using namespace std::chrono_literals;

LagWatcher::LagWatcher(Connection& kafka, const cluster::Supervisor& supervisor,
                       const broker::AsyncCalls& calls, Tell tell)
    : kafka_{kafka},
      supervisor_{supervisor},
      calls_{calls},
      tell_{std::move(tell)},
      stages_{kafka.blueprint.flow_order()} {}

Instant LagWatcher::step(bool is_running) {
  const bool runs_to_end = kafka_.until == Until::end_of_input;
  const auto& idle_advance = kafka_.config.idle_advance;
  is_running_ = is_running;
  if (!is_running || (!runs_to_end && !idle_advance)) return Instant::max();
  if (!finishing_.empty()) {
    const auto running = supervisor_.running();
    std::erase_if(finishing_, [&](const auto& asked) {
      return !running.contains(asked.first) || running.at(asked.first) != asked.second;
    });
    if (!finishing_.empty()) return Instant::max();
  }
  if (!pace_.try_begin(steady_now())) return pace_.next();
  const Duration pause =
      runs_to_end ? 40ms : std::clamp<Duration>(idle_advance.value_or(0ms) / 4, 50ms, 1s);
  calls_.run([&kafka = kafka_] { return take_survey(kafka); },
             [this, runs_to_end, pause](const std::optional<Survey>& survey) {
               pace_.rest_until(steady_now() + pause);
               if (!survey) return;
               if (kafka_.config.idle_advance) confirm_idle(*survey);
               if (runs_to_end && is_running_ && survey->lagging.empty()) finish_stages();
             });
  return Instant::max();
}

LagWatcher::Survey LagWatcher::take_survey(Connection& kafka) {
  const Blueprint& blueprint = kafka.blueprint;
  std::map<TopicPartition, std::size_t> readers;
  std::vector<TopicPartition> all;
  std::vector<TopicPartition> unbounded;
  for (std::size_t part = 0; part < blueprint.subtopologies().size(); ++part) {
    for (const std::size_t source : blueprint.subtopologies()[part].sources) {
      for (TopicPartition place{blueprint.topic(source), 0};
           place.partition < kafka.topics.partitions(place.topic); ++place.partition) {
        readers[place] = part;
        all.push_back(place);
        if (!kafka.input_ends.contains(place)) unbounded.push_back(place);
      }
    }
  }
  // Offsets first: whatever they led to has been written by then, and so is within the ends.
  Survey survey{system_now(), {}, {}};
  const auto committed = kafka.clients->group().committed(all, call_timeout);
  survey.ends = kafka.clients->admin().list_offsets(unbounded, broker::Edge::end, call_timeout);
  survey.ends.insert(kafka.input_ends.begin(), kafka.input_ends.end());
  for (const auto& [place, part] : readers) {
    if (!committed.contains(place) || committed.at(place).offset < survey.ends.at(place)) {
      survey.lagging.insert(part);
    }
  }
  return survey;
}

void LagWatcher::confirm_idle(const Survey& survey) const {
  for (const auto& [id, generation] : supervisor_.running()) {
    // An empty repartition says nothing while those who write it have work left.
    const auto& upstream = kafka_.blueprint.subtopology(id.subtopology).upstream;
    if (std::ranges::find_first_of(upstream, survey.lagging) != upstream.end()) continue;
    InputEnds news{{}, survey.time};
    for (const TopicPartition& place : kafka_.inputs_of(id)) {
      if (survey.ends.contains(place)) news.ends[place.topic] = survey.ends.at(place);
    }
    tell_(id, std::move(news));
  }
}

/// Asks the first stage that has unfinished tasks. What they then emit is lag for the next survey.
void LagWatcher::finish_stages() {
  const auto running = supervisor_.running();
  for (const std::int32_t stage : stages_) {
    for (const auto& [id, generation] : running) {
      if (id.subtopology != stage || finished_.contains(id)) continue;
      finishing_[id] = generation;
      tell_(id, Finish{});
    }
    if (!finishing_.empty()) return pace_.rest_until({});
  }
  has_reached_end_ = true;
}

}  // namespace weir::detail

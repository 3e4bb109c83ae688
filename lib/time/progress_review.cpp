#include "time/progress_review.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using Kind = CommittedTimes::Kind;

/// Nobody yields for longer to a task that does not move, as one that is restoring.
constexpr auto longest_yield = 5s;

bool has_processed(const TaskProgress& task, const TaskProgress::Input& input, std::int64_t end) {
  return input.offset >= end && !task.times.has_claimed;
}

}  // namespace

ProgressReview::ProgressReview(const Blueprint& blueprint, Duration commit_interval,
                               std::optional<Duration> idle_after)
    : blueprint_{blueprint}, patience_{(2 * commit_interval) + 3s}, idle_after_{idle_after} {}

template <class Visit>
void ProgressReview::for_each_source(const std::vector<Heartbeat>& heartbeats,
                                     const Visit& visit) const {
  for (const std::size_t source : blueprint_.time_graph().sources_in_order()) {
    const NameHash topic = hash_of(blueprint_.topic(source));
    for (const Heartbeat& heartbeat : heartbeats) {
      if (heartbeat.sources.contains(topic)) visit(source, heartbeat.sources.at(topic));
    }
  }
}

void ProgressReview::take(ProgressSurvey survey, const Knowledge& known, Instant now) {
  now_ = now;
  if (survey != survey_) last_change_ = now;
  survey_ = std::move(survey);
  review_arrivals(known);
  if (!known.heartbeats.empty()) review_motion(known);
  const TimeGraph& graph = blueprint_.time_graph();
  progress_.clear();
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      review_backlog(id, input);
      progress_.add(input.source, describe(id, input));
    }
    for (const std::size_t reader : graph.sources_in_order()) {
      for (const std::size_t sink : graph.source(reader).writers)
        progress_.add_hold(sink, task.times.get(Kind::hold, blueprint_.topic(sink)));
    }
  }
  for_each_source(known.heartbeats, [&](std::size_t source, const Heartbeat::Source& others) {
    progress_.add(source, others);
  });
  progress_.compute();
  review_replays(known.heartbeats);
}

void ProgressReview::review_arrivals(const Knowledge& known) {
  std::erase_if(arrivals_, [&](const auto& each) { return !survey_.contains(each.first.first); });
  auto before = std::exchange(loads_, {});
  std::map<std::size_t, Timestamp> highest;
  const auto include = [&](std::size_t source, const Heartbeat::Source& inputs) {
    const TimeGraph::Source& facts = blueprint_.time_graph().source(source);
    if (!facts.is_foreign()) return;
    Arrivals::Load& load = loads_[facts.component];
    Timestamp& time = highest[facts.component];
    time = std::max(time, inputs.highest);
    load = {known.wall_time - time > Arrivals::far_behind, load.is_receiving || inputs.is_receiving,
            load.is_filling || inputs.is_filling};
  };
  for_each_source(known.heartbeats, include);
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      const TimeGraph::Source& facts = blueprint_.time_graph().source(input.source);
      if (!facts.is_foreign()) continue;
      Arrivals& arrivals =
          arrivals_
              .try_emplace({id, input.topic}, idle_after_, input.end, before[facts.component], now_)
              .first->second;
      arrivals.on_end(input.end, before[facts.component], now_);
      include(input.source, {.highest = known.time_of(id, task),
                             .is_receiving = arrivals.is_receiving(now_),
                             .is_filling = arrivals.is_filling(now_)});
    }
  }
}

void ProgressReview::review_motion(const Knowledge& known) {
  const Duration patience = std::min<Duration>(idle_after_.value_or(2s), 2s);
  for (const auto& [id, task] : survey_) {
    const std::size_t component =
        blueprint_.time_graph().source(task.inputs.front().source).component;
    Motion& motion = motions_[component];
    if (const Timestamp time = known.time_of(id, task); time > motion.highest) {
      if (now_ - motion.last_rise > patience) motion.awaits_until = now_ + patience;
      motion = {time, now_, motion.awaits_until};
    }
    if (now_ < motion.awaits_until) loads_[component].is_filling = true;
  }
}

Heartbeat ProgressReview::heartbeat(const std::function<bool(TaskId)>& is_wanted) const {
  Heartbeat heartbeat;
  const auto lower = [](Timestamp& bound, Timestamp time) { bound = std::min(bound, time); };
  for (const auto& [id, task] : survey_) {
    if (!is_wanted(id)) continue;
    for (const TaskProgress::Input& input : task.inputs) {
      Heartbeat::Source& all = heartbeat.sources[hash_of(blueprint_.topic(input.source))];
      const Progress::Input state = describe(id, input);
      all.highest = std::max(all.highest, state.stream_time);
      lower(all.promised, progress_.promise(input.source, state));
      if (!state.is_drained) lower(all.unread, std::max(state.watermark, state.reached));
      if (state.is_behind) lower(all.behind, state.watermark);
      if (const auto arrivals = arrivals_.find({id, input.topic}); arrivals != arrivals_.end()) {
        all.is_receiving = all.is_receiving || arrivals->second.is_receiving(now_);
        all.is_filling = all.is_filling || arrivals->second.is_filling(now_);
      }
    }
    for (const auto& [name, time] : task.times.named) {
      if (name.first == Kind::hold) lower(heartbeat.sources[name.second].hold, time);
    }
  }
  return heartbeat;
}

void ProgressReview::review_backlog(TaskId task, const TaskProgress::Input& input) {
  Backlog& backlog =
      backlogs_.try_emplace({task, input.topic}, Backlog{input.goal, now_}).first->second;
  const bool is_old = now_ - backlog.since > patience_;
  if (input.offset >= std::min(backlog.end, input.goal)) {
    backlog = {input.goal, now_, is_old && input.offset < input.goal};
  } else if (is_old) {
    backlog.is_behind = true;
  }
}

void ProgressReview::review_replays(const std::vector<Heartbeat>& heartbeats) {
  is_replaying_ = false;
  for (auto& [component, replay] : replays_) replay.tasks.clear();
  const auto add = [&](std::size_t source, Timestamp watermark, TaskId task) {
    const TimeGraph::Source& facts = blueprint_.time_graph().source(source);
    is_replaying_ = is_replaying_ || facts.limits_lead || facts.feeds_waiting_task;
    if (facts.limits_lead) replays_[facts.component].tasks.emplace(watermark, task);
  };
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      const Progress::Input state = describe(id, input);
      if (state.is_behind) add(input.source, state.watermark, id);
    }
  }
  for_each_source(heartbeats, [&](std::size_t source, const Heartbeat::Source& others) {
    constexpr TaskId elsewhere{-1, -1};
    if (others.behind != Timestamp::max()) add(source, others.behind, elsewhere);
  });
  for (auto& [component, replay] : replays_) {
    const Timestamp slowest = replay.tasks.empty() ? Timestamp::max() : replay.tasks.begin()->first;
    if (std::exchange(replay.slowest, slowest) != slowest || replay.moved_at == Instant{})
      replay.moved_at = now_;
  }
}

Progress::Input ProgressReview::describe(TaskId task, const TaskProgress::Input& input) const {
  const TaskProgress& progress = survey_.at(task);
  const auto arrivals = arrivals_.find({task, input.topic});
  const bool is_idle = arrivals == arrivals_.end() ||
                       arrivals->second.is_idle(
                           loads_.at(blueprint_.time_graph().source(input.source).component), now_);
  // An input with no offset of its own has yet to be read, whatever the task's time.
  return {input.offset < 0
              ? no_time
              : progress.times.get(Kind::watermark, blueprint_.watermark_name(input.source)),
          progress.times.stream_time, is_idle && has_processed(progress, input, input.end),
          backlogs_.at({task, input.topic}).is_behind, input.reached};
}

Timestamp ProgressReview::slowest_other(TaskId task, std::size_t component) const {
  const Replay& replay = replays_.at(component);
  const auto other =
      std::ranges::find_if(replay.tasks, [&](const auto& each) { return each.second != task; });
  const bool is_stuck = now_ - replay.moved_at > longest_yield;
  return other == replay.tasks.end() || is_stuck ? Timestamp::max() : other->first;
}

WatermarkNews ProgressReview::news(TaskId task, Timestamp stream_time) const {
  WatermarkNews news;
  if (!survey_.contains(task)) return news;
  for (const TaskProgress::Input& input : survey_.at(task).inputs) {
    Progress::Input state = describe(task, input);
    state.stream_time = std::max(state.stream_time, stream_time);
    news.inputs[input.topic] = {input.end, progress_.watermark(input.source, state),
                                progress_.is_upstream_behind(input.source)};
    const TimeGraph::Source& facts = blueprint_.time_graph().source(input.source);
    if (!state.is_behind) continue;
    if (facts.limits_lead) news.slowest = slowest_other(task, facts.component);
    news.is_waited_for = news.is_waited_for || facts.feeds_waiting_task;
  }
  return news;
}

std::set<std::size_t> ProgressReview::lagging() const {
  std::set<std::size_t> parts;
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      if (!has_processed(task, input, input.goal) || task.times.has_pending_work)
        parts.insert(static_cast<std::size_t>(id.subtopology));
    }
  }
  return parts;
}

bool ProgressReview::are_watermarks_committed() const {
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      const Progress::Input state = describe(id, input);
      if (state.is_drained && state.watermark < progress_.watermark(input.source, state))
        return false;
    }
  }
  return true;
}

}  // namespace weir::detail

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

ProgressReview::ProgressReview(const Blueprint& blueprint, Duration commit_interval)
    : blueprint_{blueprint}, patience_{(2 * commit_interval) + 3s} {}

void ProgressReview::take(ProgressSurvey survey, Instant now) {
  now_ = now;
  if (survey != survey_) last_change_ = now;
  survey_ = std::move(survey);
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
  progress_.compute();
  review_replays();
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

void ProgressReview::review_replays() {
  is_replaying_ = false;
  for (auto& [component, replay] : replays_) replay.tasks.clear();
  for (const auto& [id, task] : survey_) {
    for (const TaskProgress::Input& input : task.inputs) {
      const TimeGraph::Source& facts = blueprint_.time_graph().source(input.source);
      const Progress::Input state = describe(id, input);
      if (!state.is_behind) continue;
      is_replaying_ = is_replaying_ || facts.limits_lead || facts.feeds_waiting_task;
      if (facts.limits_lead) replays_[facts.component].tasks.emplace(state.watermark, id);
    }
  }
  for (auto& [component, replay] : replays_) {
    const Timestamp slowest = replay.tasks.empty() ? Timestamp::max() : replay.tasks.begin()->first;
    if (std::exchange(replay.slowest, slowest) != slowest || replay.moved_at == Instant{})
      replay.moved_at = now_;
  }
}

Progress::Input ProgressReview::describe(TaskId task, const TaskProgress::Input& input) const {
  const TaskProgress& progress = survey_.at(task);
  // An input with no offset of its own has yet to be read, whatever the task's time.
  return {input.offset < 0
              ? no_time
              : progress.times.get(Kind::watermark, blueprint_.watermark_name(input.source)),
          progress.times.stream_time, has_processed(progress, input, input.end),
          backlogs_.at({task, input.topic}).is_behind};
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

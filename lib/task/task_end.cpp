// What a Task does at the end of its input.

#include <algorithm>

#include "task/task.hpp"

namespace weir::detail {

void Task::fire_wall_schedules(std::int32_t tier) {
  const Timestamp now = core_.environment.wall_clock();
  for (const auto& punctuation : core_.schedules(Clock::wall).all()) {
    if (punctuation->due != Timestamp::max() && tier_of(punctuation->site->node) == tier)
      fire(*punctuation, {now, Clock::wall});
  }
}

bool Task::end_input(std::int32_t tier) {
  if (ended_tiers_ > tier) return true;
  const auto& ordered = core_.environment.blueprint.subtopology(core_.id.subtopology).ordering;
  if (std::ranges::all_of(ordered.sources, [&](std::size_t each) { return tier_of(each) <= tier; }))
    held_.end_input();
  // So that timers fire between the last records.
  if (held_.is_due()) core_.watermarks.end_input(tier);
  // What one hook forwards to a processor that works elsewhere must be back before the next runs.
  while (catch_up() && !has_pending_work()) {
    // Only after a step that may have set some, or one that always sets another would never end.
    if (std::exchange(may_have_later_timers_, false)) {
      core_.watermarks.end_input(tier);
      continue;
    }
    const auto next = std::ranges::find(core_.at_end, tier,
                                        [&](const Hook& hook) { return tier_of(hook.site->node); });
    const std::size_t depth =
        next == core_.at_end.end() ? SIZE_MAX : core_.environment.blueprint.depth(next->site->node);
    if (const NodeClock* finished = core_.watermarks.finish_next(depth)) {
      may_have_later_timers_ = !finished->timers.empty();
      continue;
    }
    may_have_later_timers_ = true;
    if (next == core_.at_end.end()) {
      ended_tiers_ = tier + 1;
      return true;
    }
    const Hook hook = std::move(*next);
    core_.at_end.erase(next);
    run_hooks({hook}, std::max(stream_time(), Timestamp{}));
  }
  return false;
}

}  // namespace weir::detail

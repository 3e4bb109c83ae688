#include "runner/commit_schedule.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// The broker expires offsets of topics that the group does not subscribe to.
constexpr auto longest_between_commits = 1h;
constexpr auto quiet_before_early_commit = 50ms;

/// On a grid that all tasks share, so that one commit takes all their seals.
Instant next_on_grid(Instant now, Duration period) {
  const auto interval = std::max<Instant::duration>(period, 1ns);
  return now + interval - (now.time_since_epoch() % interval);
}

}  // namespace

Instant CommitSchedule::seal_due(const Task& task, Instant now) {
  if (must_seal_) return now;
  if (!task.has_uncommitted_work && !task.has_new_times)
    return last_seal_ + longest_between_commits;
  if (task.is_pressing) return now;
  if (!seal_at_) {
    seal_at_ = next_on_grid(now, pace_.interval);
    backlog_seal_at_ = next_on_grid(now, pace_.backlog_interval);
  }
  if (task.is_far_behind && pace_.backlog_interval > pace_.interval) return backlog_seal_at_;
  if (!pace_.runs_to_end) return *seal_at_;
  return std::min(*seal_at_, std::max(last_record_, last_seal_) + quiet_before_early_commit);
}

CommitSchedule::Action CommitSchedule::next(const Task& task, Instant now) {
  if (is_committing_) return Action::none;
  if (task.is_cache_half_full && !seal_for_room_) return Action::seal_for_room;
  if (pace_.idle_interval && task.has_new_times && !task.has_uncommitted_work && !must_seal_ &&
      !task.is_pressing && !task.wants_claim && now < next_checkpoint_)
    return Action::note_times;
  if (seal_due(task, now) <= now) {
    if (must_seal_ || task.has_uncommitted_work || !task.has_new_times) return Action::seal;
    seal_at_.reset();
    return Action::checkpoint;
  }
  const bool is_due = task.is_closing ? next_checkpoint_ != Instant::max()
                                      : task.wants_claim || now >= next_checkpoint_;
  return is_due ? Action::checkpoint : Action::none;
}

Instant CommitSchedule::due(const Task& task, Instant now) {
  if (is_committing_) return Instant::max();
  return std::min(seal_due(task, now), next_checkpoint_);
}

void CommitSchedule::on_sent(Action action, std::uint64_t seal, Instant now) {
  if (action == Action::note_times) {
    next_checkpoint_ = std::min(next_checkpoint_, next_on_grid(now, pace_.idle_interval.value()));
    return;
  }
  is_committing_ = true;
  next_checkpoint_ = Instant::max();
  if (action == Action::checkpoint) return;
  if (action == Action::seal_for_room) seal_for_room_ = seal;
  must_seal_ = false;
  seal_at_.reset();
  last_seal_ = now;
}

}  // namespace weir::detail

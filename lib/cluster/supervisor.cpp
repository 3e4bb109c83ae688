#include "cluster/supervisor.hpp"

#include <algorithm>

#include "base/task_errors.hpp"
#include "base/text.hpp"

namespace weir::detail::cluster {

using namespace std::chrono_literals;

TaskFailureAction choose_failure_action(const Config& config, const std::exception_ptr& error) {
  try {
    try {
      std::rethrow_exception(error);
    } catch (const Superseded&) {
      return TaskFailureAction::restart_task;
    } catch (const BrokenInvariant&) {
      return TaskFailureAction::stop_process;
    } catch (const std::exception& failure) {
      const auto& handler = config.handlers.on_task_failure;
      return handler ? handler(failure) : config.task_failure;
    }
  } catch (...) {
    config.log.error("on_task_failure failed: {}", message_of(std::current_exception()));
    return TaskFailureAction::stop_process;
  }
}

void Supervisor::BackOff::fail(Instant now) {
  constexpr Duration longest = 30s;
  pause = now - until > 2 * longest ? 100ms : std::clamp<Duration>(2 * pause, 100ms, longest);
  until = now + pause;
}

void Supervisor::begin_incarnation(Incarnation incarnation) {
  incarnation_ = incarnation;
  drop_uncommitted_work();
}

void Supervisor::drop_uncommitted_work() {
  is_clean_ = is_assigned_ = false;
  active_.clear();
  close_writer();
  for (auto& [task, slot] : slots_) {
    if (slot.phase == Phase::restoring) slot.phase = Phase::idle;
    if (!slot.has_task()) continue;
    slot.phase = Phase::stopping;
    commands_.push_back({Action::abandon_task, task});
  }
}

void Supervisor::close_writer() {
  if (writer_ == Writer::none || writer_ == Writer::closing) return;
  writer_ = Writer::closing;
  commands_.push_back({Action::close_writer});
}

void Supervisor::assign(TaskSet active, TaskSet standby) {
  is_assigned_ = true;
  if (is_closing_ || (active == active_ && standby == standby_)) return;
  active_ = std::move(active);
  standby_ = std::move(standby);
  for (auto& [task, slot] : slots_) {
    if (!active_.contains(task)) deactivate(task, slot);
  }
  commands_.push_back({Action::share_memory});
}

void Supervisor::restart(std::int32_t subtopology) {
  for (auto& [task, slot] : slots_) {
    if (task.subtopology == subtopology) deactivate(task, slot);
  }
}

void Supervisor::close() {
  is_closing_ = true;
  active_.clear();
  standby_.clear();
  for (auto& [task, slot] : slots_) deactivate(task, slot);
}

void Supervisor::deactivate(TaskId task, Slot& slot) {
  if (slot.phase == Phase::restoring) slot.phase = Phase::idle;
  if (slot.phase != Phase::running) return;
  slot.phase = Phase::stopping;
  commands_.push_back({Action::close_task, task});
}

bool Supervisor::on_restored(TaskId task, Generation generation) {
  const auto slot = slots_.find(task);
  const bool is_awaited = slot != slots_.end() && slot->second.phase == Phase::restoring &&
                          slot->second.generation == generation;
  if (is_awaited) slot->second.phase = Phase::running;
  return is_awaited;
}

void Supervisor::on_copy_closed(TaskId task, bool has_failed, Instant now) {
  Slot& slot = slots_.at(task);
  slot.has_copy = false;
  unused_since_[task] = now;
  deactivate(task, slot);
  if (!slot.has_task()) slot.phase = Phase::idle;
  if (has_failed) back_offs_[task].fail(now);
}

void Supervisor::on_task_stopped(TaskId task, bool has_failed, Instant now) {
  slots_.at(task).phase = Phase::idle;
  if (has_failed) back_offs_[task].fail(now);
}

bool Supervisor::on_writer_ready() {
  if (writer_ != Writer::opening) return false;
  writer_ = Writer::ready;
  return is_clean_ = true;
}

bool Supervisor::on_writer_closed(bool is_permanent, Instant now) {
  if (std::exchange(writer_, Writer::none) == Writer::closing) return false;
  // Initializing the same id again would undo its fencing.
  begin_incarnation(Incarnation::none);
  if (is_permanent) writer_back_off_.fail(now);
  return true;
}

std::vector<Supervisor::Command> Supervisor::step(Instant now) {
  for (const TaskId task : active_) slots_.try_emplace(task);
  for (const TaskId task : standby_) slots_.try_emplace(task);
  for (auto& [task, slot] : slots_) advance(task, slot, now);
  std::erase_if(slots_, [](const auto& entry) {
    return entry.second.phase == Phase::idle && !entry.second.has_copy;
  });
  if (is_closing_) {
    if (held().empty()) close_writer();
    if (slots_.empty() && has_globals_ && !std::exchange(are_globals_closing_, true))
      commands_.push_back({Action::close_globals});
  } else if (writer_ == Writer::none && incarnation_ != Incarnation::none &&
             now >= writer_back_off_.until) {
    writer_ = Writer::opening;
    commands_.push_back({Action::open_writer});
  }
  std::erase_if(unused_since_, [&](const auto& entry) {
    const auto& [task, since] = entry;
    if (now - since < cleanup_delay_ || is_closing_ || !is_assigned_ || slots_.contains(task) ||
        standby_.contains(task) || !is_all_running()) {
      return false;
    }
    commands_.push_back({Action::delete_files, task});
    return true;
  });
  return std::exchange(commands_, {});
}

void Supervisor::advance(TaskId task, Slot& slot, Instant now) {
  if (slot.phase != Phase::idle && slot.phase != Phase::standby) return;
  const bool is_active = active_.contains(task);
  if (!is_active && !standby_.contains(task)) {
    slot.phase = slot.has_copy ? Phase::closing : Phase::idle;
    if (slot.has_copy) commands_.push_back({Action::close_copy, task});
    return;
  }
  if (back_offs_.contains(task) && now < back_offs_[task].until) return;
  if (!std::exchange(slot.has_copy, true)) {
    unused_since_.erase(task);
    commands_.push_back({Action::open_copy, task});
  }
  if (is_active && writer_ == Writer::ready && are_globals_ready_) {
    slot.phase = Phase::restoring;
    slot.generation = ++generation_;
    commands_.push_back({Action::promote, task, slot.generation});
  } else if (std::exchange(slot.phase, Phase::standby) != Phase::standby) {
    commands_.push_back({Action::follow, task});
  }
}

TaskSet Supervisor::held() const {
  TaskSet held;
  for (const auto& [task, slot] : slots_) {
    if (slot.has_task()) held.insert(held.end(), task);
  }
  return held;
}

std::map<TaskId, Generation> Supervisor::running() const {
  std::map<TaskId, Generation> running;
  for (const auto& [task, slot] : slots_) {
    if (slot.phase == Phase::running) running.emplace_hint(running.end(), task, slot.generation);
  }
  return running;
}

bool Supervisor::is_all_running() const {
  return writer_ == Writer::ready && are_globals_ready_ &&
         std::ranges::all_of(active_, [&](TaskId task) {
           const auto slot = slots_.find(task);
           return slot != slots_.end() && slot->second.phase == Phase::running;
         });
}

}  // namespace weir::detail::cluster

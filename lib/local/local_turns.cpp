// Which of a LocalCluster's tasks works next, and how time moves between their turns.

#include <algorithm>

#include "local/local_cluster.hpp"

namespace weir::detail {

/// Nothing is written between a survey and its news, so records in hand count as seen.
Progress::Input LocalCluster::describe(Task& task, const InputQueue& input) const {
  Timestamp time = task.stream_time();
  for (const InputQueue& each : task.inputs()) {
    if (each.has_head()) time = std::max(time, each.head_time());
  }
  bool is_idle = input.empty();
  if (config_.idle_after && input.watermark().source().is_foreign() && !has_input_ended_) {
    const Reader& reader = readers_.at({input.topic(), input.origin().partition});
    is_idle = is_idle && options_.wall_clock() - reader.last_write.value_or(started_at_) >=
                             *config_.idle_after;
  }
  return {input.watermark().time(), time, is_idle};
}

void LocalCluster::survey() {
  progress_.clear();
  for (auto& [id, slot] : slots_) {
    for (const InputQueue& input : slot.task->inputs())
      progress_.add(input.node(), describe(*slot.task, input));
    for (const std::size_t sink : slot.sinks)
      progress_.add_hold(sink, slot.task->hold_ahead_of(sink));
  }
  progress_.compute();
  for (auto& [id, slot] : slots_) {
    for (InputQueue& input : slot.task->inputs()) {
      input.watermark().on_news(
          {input.end(), progress_.watermark(input.node(), describe(*slot.task, input))});
      input.take_up_news();
    }
  }
}

/// True if that has fired anything, and so may have written records or lifted holds.
bool LocalCluster::advance_watermarks() {
  const bool are_used = options_.is_test || std::ranges::any_of(slots_, [](const auto& each) {
                          return each.second.task->uses_watermarks();
                        });
  if (!are_used) return false;
  if (blueprint_.time_graph().needs_surveys()) survey();
  bool has_fired = false;
  for (auto& [id, slot] : slots_) {
    if (!slot.task->punctuate_event_time()) continue;
    carry_out(slot);
    has_fired = true;
  }
  return has_fired;
}

void LocalCluster::run_unevenly(std::mt19937_64& random) {
  std::vector<std::pair<const TaskId, Slot>*> turns;
  for (auto& entry : slots_) turns.insert(turns.end(), 1U << (random() % 6), &entry);
  const std::uint64_t turns_a_survey = 1U << (random() % 6);
  const auto has_input = [](const auto& entry) {
    Task& task = *entry.second.task;
    return task.has_callbacks() ||
           (!task.is_full() && !std::ranges::all_of(task.inputs(), &InputQueue::empty));
  };
  do {
    while (std::ranges::any_of(slots_, has_input)) {
      auto& [id, slot] = *turns[random() % turns.size()];
      if (slot.task->has_callbacks() && random() % 4 == 0)
        slot.task->run_callbacks(options_.wall_clock());
      slot.task->process(1 + (random() % 8), options_.wall_clock());
      carry_out(slot);
      if (random() % 16 == 0 && slot.task->needs_commit()) {
        slot.runner->demand_seal();
        carry_out(slot);
      }
      if (random() % turns_a_survey == 0) advance_watermarks();
    }
  } while (advance_watermarks());
}

bool LocalCluster::has_callbacks() const {
  return std::ranges::any_of(slots_,
                             [](const auto& each) { return each.second.task->has_callbacks(); });
}

bool LocalCluster::has_pending_work() const {
  return std::ranges::any_of(slots_,
                             [](const auto& each) { return each.second.task->has_pending_work(); });
}

bool LocalCluster::step() {
  const Timestamp now = options_.wall_clock();
  for (auto& [id, slot] : slots_) {
    if (!slot.task->has_callbacks()) continue;
    slot.task->run_callbacks(now);
    carry_out(slot);
    return true;
  }
  std::pair<const TaskId, Slot>* chosen = nullptr;
  Timestamp earliest = Timestamp::max();
  for (auto& entry : slots_) {
    const auto time = entry.second.task->peek(now);
    // Looking may have made dead letters.
    if (entry.second.task->output().bytes() > 0) carry_out(entry.second);
    if (!time || (chosen != nullptr && *time > earliest)) continue;
    // On a tie the later sub-topology goes first, so one record's effects precede the next record.
    if (chosen != nullptr && *time == earliest &&
        chosen->first.subtopology == entry.first.subtopology) {
      continue;
    }
    chosen = &entry;
    earliest = *time;
  }
  if (advance_watermarks()) return true;
  if (chosen == nullptr) return false;
  chosen->second.task->process(1, now);
  carry_out(chosen->second);
  return true;
}

void LocalCluster::punctuate() {
  for (auto& [id, slot] : slots_) {
    slot.task->punctuate(options_.wall_clock());
    carry_out(slot);
  }
}

void LocalCluster::advance_idle() {
  if (!config_.idle_advance) return;
  // Upstream first: a task is not idle while what it is to read has yet to be written.
  for (const std::int32_t part : blueprint_.flow_order()) {
    for (auto& [id, slot] : slots_) {
      if (id.subtopology != part) continue;
      slot.task->advance_idle(options_.wall_clock());
      carry_out(slot);
    }
    while (step()) {
    }
  }
}

Timestamp LocalCluster::next_wake() {
  Timestamp wake = Timestamp::max();
  for (auto& [id, slot] : slots_) {
    const auto until_commit = slot.runner->next_commit(now_).time_since_epoch();
    wake = std::min(
        {wake, slot.runner->next_work(), started_at_ + std::chrono::ceil<Duration>(until_commit)});
  }
  return wake;
}

}  // namespace weir::detail

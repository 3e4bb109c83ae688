#pragma once

#include <memory>

#include "task/late_records.hpp"
#include "task/task_core.hpp"
#include "weir/context.hpp"

namespace weir::detail {

/// One processor in one task.
struct ProcessorSite {
  ProcessorSite(TaskCore& task, std::size_t index) : core{task}, node{index} {}

  [[nodiscard]] const std::string& name() const {
    return core.environment.blueprint.nodes()[node].name;
  }

  NodeClock& clock() {
    core.watermarks.on_read();
    return clock_to_hold();
  }
  /// Until its task has started, this takes in the holds that have been set so far.
  NodeClock& clock_to_hold() {
    if (own_clock == nullptr || !is_initialized) {
      own_clock = &core.watermarks.clock(node);
      own_clock->site = this;
    }
    return *own_clock;
  }
  void warn_of_lateness(bool is_last_chance = false);
  void set_pending(Pending next) {
    core.pending_processors +=
        static_cast<int>(next != Pending::none) - static_cast<int>(pending != Pending::none);
    core.full_processors +=
        static_cast<int>(next == Pending::full) - static_cast<int>(pending == Pending::full);
    pending = next;
  }

  TaskCore& core;
  std::size_t node;
  Context context{*this};
  std::unique_ptr<ProcessorBase> processor;
  bool is_initialized = false;
  Pending pending = Pending::none;
  NodeClock* own_clock = nullptr;
  Lateness lateness;
};

}  // namespace weir::detail

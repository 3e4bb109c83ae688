#pragma once

#include <memory>

#include "task/task_core.hpp"
#include "weir/context.hpp"

namespace weir::detail {

/// One processor in one task.
struct ProcessorSite {
  ProcessorSite(TaskCore& task, std::size_t index) : core{task}, node{index} {}

  [[nodiscard]] const std::string& name() const {
    return core.environment.blueprint.nodes()[node].name;
  }

  TaskCore& core;
  std::size_t node;
  Context context{*this};
  std::unique_ptr<ProcessorBase> processor;
  bool is_initialized = false;
  Throttle lateness_warning;
  Duration worst_lateness{0};
};

}  // namespace weir::detail

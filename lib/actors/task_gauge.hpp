#pragma once

#include <atomic>

#include "base/clock.hpp"
#include "base/locked.hpp"
#include "base/task_id.hpp"
#include "task/hot_keys.hpp"
#include "task/node_marker.hpp"
#include "time/task_news.hpp"

namespace weir::detail {

/// What other threads can see of a task without asking it.
struct TaskGauge {
  /// When it last entered user code and has not come back; `Instant::max()` while it is idle.
  std::atomic<Instant> busy_since = Instant::max();
  NodeMarker marker;
  std::atomic<Timestamp> stream_time = no_time;
  std::atomic<bool> awaits_news = false;
  Locked<TaskNews> news;
  /// Until then the task counts its keys.
  std::atomic<Instant> counts_keys_until;
  Locked<HotKeys> hot_keys;
};

/// Of the tasks that run.
using TaskGauges = Locked<std::map<TaskId, std::shared_ptr<TaskGauge>>>;

}  // namespace weir::detail

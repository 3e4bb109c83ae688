#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "weir/time.hpp"

namespace weir::detail {

/// What a survey of the whole application means for one task.
struct WatermarkNews {
  struct Input {
    /// The watermark holds once the task has read up to `end`.
    std::int64_t end = 0;
    Timestamp watermark = no_time;
    bool is_upstream_behind = false;
  };

  /// By topic.
  std::map<std::string, Input> inputs;
  /// Set while the task is in a replay that others keep pace with: the time of the slowest of them.
  std::optional<Timestamp> slowest = {};
  /// Tasks downstream wait until it has committed its backlog.
  bool is_waited_for = false;
};

}  // namespace weir::detail

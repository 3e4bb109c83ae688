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

    friend bool operator==(const Input&, const Input&) = default;
  };

  /// By topic.
  std::map<std::string, Input> inputs;
  /// Set while the task is in a replay that others keep pace with: the time of the slowest of them.
  std::optional<Timestamp> slowest = {};
  /// Tasks downstream wait until it has committed its backlog.
  bool is_waited_for = false;

  friend bool operator==(const WatermarkNews&, const WatermarkNews&) = default;
};

/// At that time a task's inputs ended at these offsets, and nothing upstream had lag.
struct InputEnds {
  std::map<std::string, std::int64_t> ends;
  Timestamp time;
};

/// The input is at its end: the task is to finish one tier of the TimeGraph, commit, and say so.
struct Finish {
  std::int32_t tier = 0;
  /// No more input will ever come, so the `at_end` callbacks run.
  bool is_complete = false;
  /// In a cycle a task is asked again, for what its wall-clock schedules have brought about.
  bool is_repeated = false;
};

}  // namespace weir::detail

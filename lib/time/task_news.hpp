#pragma once

#include <map>
#include <string>

#include "time/committed_times.hpp"

namespace weir::detail {

/// What a running task tells its own process, which so need not ask the broker.
struct TaskNews {
  struct Input {
    /// Of the last commit, or -1 before the first.
    std::int64_t offset = -1;
    /// Its watermark as of now.
    Timestamp reached = no_time;
  };

  /// By topic.
  std::map<std::string, Input> inputs;
  /// Of the last commit, or later ones that have needed none.
  CommittedTimes times = {};
};

}  // namespace weir::detail

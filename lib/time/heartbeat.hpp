#pragma once

#include <map>

#include "time/committed_times.hpp"

namespace weir::detail {

/// What one process says of its own tasks' event time, so that no other need ask the broker about
/// them. proto/coordination.proto explains the fields.
struct Heartbeat {
  struct Source {
    Timestamp promised = Timestamp::max();
    Timestamp unread = Timestamp::max();
    Timestamp behind = Timestamp::max();
    Timestamp highest = no_time;
    Timestamp hold = Timestamp::max();
    bool is_receiving = false;
    bool is_filling = false;

    friend bool operator==(const Source&, const Source&) = default;
  };

  std::uint64_t coverage = 0;
  /// By topic.
  std::map<NameHash, Source> sources = {};

  friend bool operator==(const Heartbeat&, const Heartbeat&) = default;
};

}  // namespace weir::detail

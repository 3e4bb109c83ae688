#pragma once

#include <algorithm>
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

  /// Makes it speak for the other's tasks too.
  void include(const Heartbeat& other) {
    for (const auto& [topic, theirs] : other.sources) {
      Source& all = sources[topic];
      all = {std::min(all.promised, theirs.promised), std::min(all.unread, theirs.unread),
             std::min(all.behind, theirs.behind),     std::max(all.highest, theirs.highest),
             std::min(all.hold, theirs.hold),         all.is_receiving || theirs.is_receiving,
             all.is_filling || theirs.is_filling};
    }
  }
  [[nodiscard]] Timestamp slowest_backlog() const {
    Timestamp slowest = Timestamp::max();
    for (const auto& [topic, source] : sources) slowest = std::min(slowest, source.behind);
    return slowest;
  }

  std::uint64_t coverage = 0;
  /// By topic.
  std::map<NameHash, Source> sources = {};

  friend bool operator==(const Heartbeat&, const Heartbeat&) = default;
};

}  // namespace weir::detail

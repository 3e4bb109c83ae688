#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/task_id.hpp"
#include "weir/time.hpp"

// When a local copy can be trusted to go on from where it is.

namespace weir::detail {

/// A partition, as the broker describes it.
struct LogExtent {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// `delete.retention.ms`: how long a tombstone is sure to last.
  Duration tombstone_life = std::chrono::hours{24};
  TopicId topic_id = {};
};

using LogExtents = std::map<TopicPartition, LogExtent>;

/// For how long a reader can be cut off from its log and still be sure to see every deletion.
inline Duration longest_absence(const LogExtent& log) {
  // However short the life of a tombstone is set, a copy needs time to ask.
  return std::max(log.tombstone_life / 2, Duration{6000});
}

/// Why a copy at `position` must be rebuilt, if it must.
std::optional<std::string> why_rebuild(std::int64_t position, Timestamp caught_up_at,
                                       const LogExtent& log, Timestamp now);

}  // namespace weir::detail

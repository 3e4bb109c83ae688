#include "replica/restore_rules.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace weir::detail {

std::optional<std::string> why_rebuild(std::int64_t position, Timestamp caught_up_at,
                                       const LogExtent& log, Timestamp now) {
  if (position < log.start || position > log.end) {
    return fmt::format("its offset {} is outside the log, which runs from {} to {}", position,
                       log.start, log.end);
  }
  if (position < log.end && now - caught_up_at > log.tombstone_life / 2) {
    return fmt::format(
        "it was last caught up {} ago, more than half of delete.retention.ms, so it may have "
        "missed a deletion",
        format_duration(now - caught_up_at));
  }
  return std::nullopt;
}

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "weir/time.hpp"

// When a local copy can be trusted to go on from where it is.

namespace weir::detail {

/// A changelog partition, as the broker describes it.
struct LogExtent {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// `delete.retention.ms`: how long a tombstone is sure to last.
  Duration tombstone_life = std::chrono::hours{24};
};

/// Why a copy at `position` must be rebuilt, if it must.
std::optional<std::string> why_rebuild(std::int64_t position, Timestamp caught_up_at,
                                       const LogExtent& log, Timestamp now);

/// What a task's commits say of its changelogs, among the metadata's named numbers.
struct ChangelogHistory {
  using Numbers = std::map<std::string, std::int64_t, std::less<>>;

  /// 0 if none has been committed.
  static std::int64_t lineage_in(const Numbers& numbers);

  /// The history to go on with, given the changelogs' present ends by topic. A log that ends
  /// before a commit said it did is not the same log, so then the lineage is `fresh`.
  static ChangelogHistory resume(const Numbers& committed, std::map<std::string, std::int64_t> ends,
                                 std::int64_t fresh);

  void write_to(Numbers& numbers) const;

  std::int64_t lineage = 0;
  std::map<std::string, std::int64_t> ends;
};

}  // namespace weir::detail

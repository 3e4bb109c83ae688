#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "weir/time.hpp"

namespace weir::detail {

/// Stands for the name of a topic, a store or a processor in a commit, which has only 4 KB.
enum class NameHash : std::uint32_t {};
NameHash hash_of(std::string_view name);

/// What a task's commit says of event time. proto/checkpoint.proto explains the fields.
struct CommittedTimes {
  enum class Kind { watermark, hold, output, expiry, floor, stray };

  [[nodiscard]] Timestamp get(Kind kind, std::string_view name) const;
  /// Set the stream time first, since a time that has its default is left out.
  void set(Kind kind, std::string_view name, Timestamp time);

  friend bool operator==(const CommittedTimes&, const CommittedTimes&) = default;

  Timestamp stream_time = no_time;
  std::map<std::pair<Kind, NameHash>, Timestamp> named = {};
  bool has_claimed = false;
  bool has_pending_work = false;
  std::int32_t ended_tiers = 0;
};

}  // namespace weir::detail

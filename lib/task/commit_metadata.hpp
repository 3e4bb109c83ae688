#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "weir/time.hpp"

namespace weir::detail {

using SavedNumbers = std::map<std::string, std::int64_t, std::less<>>;
using SavedMerges = std::map<std::string, std::function<std::int64_t(std::int64_t, std::int64_t)>>;

/// Names under this prefix are Weir's own.
inline constexpr std::string_view reserved_name_prefix = "weir.";

/// The text that goes with a committed offset, in Kafka Streams' format.
struct CommitMetadata {
  Timestamp partition_time = no_time;
  SavedNumbers numbers = {};

  friend bool operator==(const CommitMetadata&, const CommitMetadata&) = default;
};

std::string encode(const CommitMetadata& metadata);
std::size_t encoded_size(const CommitMetadata& metadata);

/// Text that another kind of consumer left counts as none. Throws Error for a newer format.
CommitMetadata decode_commit_metadata(std::string_view text);

/// An input's committed place.
struct InputPosition {
  std::int64_t offset = 0;
  CommitMetadata metadata = {};
};

/// By topic; all are of the task's partition.
using InputPositions = std::map<std::string, InputPosition>;

/// Each name's highest value among the inputs.
SavedNumbers merged_numbers(const InputPositions& positions);

}  // namespace weir::detail

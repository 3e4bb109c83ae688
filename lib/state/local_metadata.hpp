#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/record_buffer.hpp"
#include "base/task_id.hpp"
#include "partitioning/key_fit.hpp"
#include "state/value_parts.hpp"

// The in-memory form of proto/local_state.proto, which explains the fields.

namespace weir::detail {

/// One history of a task's changelogs and offsets.
enum class Lineage : std::int64_t { none };

struct TrimMark {
  std::int64_t clock = 0;
  std::int64_t offset = 0;
};

struct Fingerprint {
  static Fingerprint of(std::int64_t offset, NullableBytes key, NullableBytes value);

  std::int64_t offset = 0;
  std::uint64_t hash = 0;
  bool has_value = false;
};

struct StoreMetadata {
  std::string layout;
  std::map<std::int32_t, std::int64_t> positions = {};
  std::int64_t clock = -1;
  std::int32_t sequence = 0;
  Timestamp caught_up_at = {};
  std::vector<TrimMark> trim_marks = {};
  std::map<std::int32_t, Fingerprint> last_records = {};
  LargeValues large_values = {};
  std::optional<KeyFit> key_fit = {};
};

struct LocalMetadata {
  /// By topic: an offset, and its metadata.
  using Commit = std::map<std::string, std::pair<std::int64_t, std::string>>;

  Lineage lineage = {};
  std::map<std::string, StoreMetadata> stores;
  std::map<std::string, std::int64_t> input_offsets;
  TopicId manifest_id = {};
  Commit last_commit = {};
};

std::string encode(const LocalMetadata& metadata);

/// Throws Error, naming `place`, for damaged bytes or a newer format.
LocalMetadata decode_local_metadata(std::string_view bytes, std::string_view place);

}  // namespace weir::detail

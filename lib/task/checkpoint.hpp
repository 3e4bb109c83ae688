#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/task_id.hpp"
#include "partitioning/partitioner.hpp"
#include "state/local_metadata.hpp"
#include "time/committed_times.hpp"

// The in-memory form of proto/checkpoint.proto, which explains the fields.

namespace weir::detail {

using SavedNumbers = std::map<std::string, std::int64_t, std::less<>>;
using SavedMerges = std::map<std::string, std::function<std::int64_t(std::int64_t, std::int64_t)>>;

/// Users may not save numbers under this prefix.
inline constexpr std::string_view reserved_name_prefix = "weir.";

struct ReshardMark {
  enum class Phase { processing = 1, copying, erasing };
  struct Backlog {
    std::int64_t next = 0;
    std::int64_t end = 0;

    friend bool operator==(const Backlog&, const Backlog&) = default;
  };

  Phase phase = Phase::processing;
  std::int32_t before = 0;
  std::int32_t after = 0;
  std::optional<Backlog> backlog = {};

  friend bool operator==(const ReshardMark&, const ReshardMark&) = default;
};

/// A task's place in one input.
struct InputPosition {
  std::int64_t offset = 0;
  Timestamp partition_time = no_time;
  TopicId topic_id = {};
  std::optional<std::int64_t> lost_from = {};
  std::optional<ReshardMark> reshard = {};
  std::optional<Partitioner> partitioner = {};
  /// Of the pack at that offset.
  std::int32_t rows_taken = 0;
  bool has_had_packs = false;

  void move_to(std::int64_t other) {
    offset = other;
    rows_taken = 0;
  }
  [[nodiscard]] std::pair<std::int64_t, std::int32_t> place() const { return {offset, rows_taken}; }

  friend bool operator==(const InputPosition&, const InputPosition&) = default;
};

struct ChangelogEnd {
  std::int64_t offset = 0;
  TopicId topic_id = {};
  bool is_void_after = false;

  friend bool operator==(const ChangelogEnd&, const ChangelogEnd&) = default;
};

/// Which records have written a store.
enum class Feed { none, only_broadcasts, others };

/// All that a task commits besides records. Offsets that another program has committed read as a
/// checkpoint with no lineage.
struct Checkpoint {
  /// Empty for a store that the commit does not know.
  [[nodiscard]] std::optional<ChangelogEnd> end_of(std::string_view changelog) const {
    const auto found = changelogs.find(hash_of(changelog));
    return found == changelogs.end() ? std::nullopt : std::optional{found->second};
  }

  /// Whether the task has processed records that the store should have had.
  [[nodiscard]] bool has_missed(std::string_view changelog) const {
    const NameHash name = hash_of(changelog);
    return missed_stores.contains(name) && !fed_stores.contains(name) && !changelogs.contains(name);
  }

  friend bool operator==(const Checkpoint&, const Checkpoint&) = default;

  /// By topic; all are of the task's partition.
  std::map<std::string, InputPosition> inputs = {};
  SavedNumbers saved = {};
  CommittedTimes times = {};
  Lineage lineage = {};
  /// Tasks that have become one go on under the highest of their lineages. These are all of them.
  std::set<Lineage> ancestors = {};
  std::map<NameHash, ChangelogEnd> changelogs = {};
  std::map<NameHash, std::int32_t> value_versions = {};
  bool is_outdated = false;
  std::set<NameHash> fed_stores = {};
  std::set<NameHash> missed_stores = {};
  std::map<NameHash, Feed> feeds = {};
};

/// For merging checkpoints.
template <class Map>
void keep_highest(Map& map, const typename Map::key_type& key, typename Map::mapped_type value) {
  auto& highest = map.try_emplace(key, value).first->second;
  highest = std::max(highest, value);
}

}  // namespace weir::detail

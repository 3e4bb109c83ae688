#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "state/local_metadata.hpp"
#include "task/committed_times.hpp"

// What a task's commits say of its changelogs, among the metadata's named numbers.

namespace weir::detail {

/// The broker's default for `offset.metadata.max.bytes`.
inline constexpr std::size_t usual_metadata_limit = 4096;

inline constexpr std::string_view reshard_stage_name = "weir.end.rs";

/// As the running task goes on to commit it.
struct ChangelogHistory {
  /// Writes it into all the inputs of one commit.
  void write_to(InputPositions& positions, bool is_transactional) const;

  Lineage lineage = {};
  /// By topic.
  std::map<std::string, std::int64_t> ends;
  /// By topic, for the stores whose serde is `serde::upgraded`.
  std::map<std::string, std::int32_t> value_versions = {};
};

/// As a new owner or a standby finds it.
class CommittedHistory {
 public:
  CommittedHistory() = default;
  explicit CommittedHistory(const InputPositions& committed);

  [[nodiscard]] Lineage lineage() const;
  /// Tasks that have become one go on under the highest of their lineages.
  [[nodiscard]] bool descends_from(Lineage earlier) const { return lineages_.contains(earlier); }
  /// Whether `--reshard` has begun, and not finished.
  [[nodiscard]] bool is_resharding() const { return numbers_.contains(reshard_stage_name); }
  /// The latest form in which the changelog's values may have been written.
  [[nodiscard]] std::int64_t value_version(const std::string& changelog) const;
  /// Whether the last commit was made by a topology of Weir's that lacks the store.
  [[nodiscard]] bool lacks(const std::string& changelog) const {
    return lineage() != Lineage::none && !end(changelog);
  }
  [[nodiscard]] const CommittedTimes& times() const { return times_; }
  /// The changelog has reached this offset at some time. Empty for a store that is new to Weir.
  [[nodiscard]] std::optional<std::int64_t> end(const std::string& changelog) const;
  /// Without transactions: records from this offset on belong to no commit.
  [[nodiscard]] std::optional<std::int64_t> limit(const std::string& changelog) const;
  /// Whether the ends were written for other input offsets. Kafka Streams commits the numbers that
  /// it finds again, unchanged.
  [[nodiscard]] bool is_outdated() const { return stamp_ && !is_stamp_valid_; }
  /// Whether a copy at `position` holds exactly the committed state. A commit with no stamp is
  /// compared with the input offsets that the copy has recorded.
  [[nodiscard]] bool is_held_by(const std::string& changelog, std::int64_t position,
                                const std::map<std::string, std::int64_t>& input_offsets) const;

 private:
  SavedNumbers numbers_;
  std::set<Lineage> lineages_;
  CommittedTimes times_;
  std::map<std::string, std::int64_t> offsets_;
  std::optional<std::int64_t> stamp_;
  bool is_stamp_valid_ = false;
};

/// A commit can say that an input no longer holds what its offset refers to, and from which offset
/// its records are new. That outlasts the process that noticed.
void mark_lost(InputPosition& input, std::int64_t new_from);
std::optional<std::int64_t> lost_mark(const InputPosition& input);

}  // namespace weir::detail

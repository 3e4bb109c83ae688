#pragma once

#include <optional>
#include <set>
#include <string>

#include "task/checkpoint.hpp"
#include "topology/blueprint.hpp"

// What another version of the topology, or another cluster, may have done to a store.

namespace weir::detail {

/// What a process has found on the brokers at its start.
struct StartFacts {
  /// Whether the files hold state that this cluster knows nothing of, given that no commit has
  /// their lineage. They may then be its last copy.
  [[nodiscard]] bool disowns(const LocalMetadata& files, bool are_changelogs_empty) const;

  /// Empty if there is no manifest.
  std::optional<TopicId> manifest_id = TopicId::unknown;
  bool was_reset = false;
  /// The changelogs that held anything.
  std::set<std::string> filled = {};
};

inline constexpr std::string_view unfinished_reshard =
    "--reshard has begun and not finished. Run it again, and start the application after that";

/// Empty unless this process has made the commit that the files are at.
Checkpoint last_commit_of(const LocalMetadata& files, TaskId task);

bool is_resharding(const Checkpoint& committed);

/// Why the build cannot read the values that the commit may have left in the store, if it cannot.
std::optional<std::string> why_unreadable(const Blueprint& blueprint, std::size_t store,
                                          const Checkpoint& committed);

/// Whether the last commit was made by a build of Weir's that lacks the store.
bool lacks(const Checkpoint& committed, const std::string& changelog);

// The texts of two refusals.
std::string missed_input(const StoreSpec& store);
std::string disowned_files(TaskId task, const Checkpoint& committed);

}  // namespace weir::detail

#pragma once

#include "task/commit_metadata.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail::maintenance {

/// What every new task of a sub-topology starts from, given the commits of the old ones by their
/// partitions. It has no lineage and no changelog ends.
CommitMetadata merge_commits(const Blueprint& blueprint, const Subtopology& part,
                             const std::map<std::int32_t, InputPositions>& old_tasks);

}  // namespace weir::detail::maintenance

#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// What every new task of a sub-topology starts from, given the commits of the old ones. It has no
/// lineage, no inputs and no changelog ends.
Checkpoint merge_commits(const Blueprint& blueprint, const Subtopology& part,
                         const Checkpoints& old_tasks);

}  // namespace weir::detail::maintenance

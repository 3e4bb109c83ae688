#pragma once

#include "commit/commit_metadata.hpp"

// This folder, and state/packed_elements.hpp below it, are all that knows of earlier releases.

namespace weir::detail::upgrade {

/// As `decode_checkpoint`, but also for what 1.0.0 and 1.1.0 committed, which kept all of it among
/// the saved numbers. A task's first commit then replaces that for good.
Checkpoint read_checkpoint(const broker::CommittedOffsets& offsets);

}  // namespace weir::detail::upgrade

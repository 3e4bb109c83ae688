#pragma once

#include "cluster.hpp"

namespace weir::simulation {

/// Runs `--reshard` on the stopped cluster again and again, with faults at any point, until one run
/// ends well. It is a violation if a run fails that no fault has struck. `meanwhile` is called
/// during each run.
void reshard_until_done(Cluster& cluster, const Topology& topology, const Action& meanwhile);

}  // namespace weir::simulation

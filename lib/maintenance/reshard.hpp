#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// Moves a stopped application to its inputs' new partition counts, or goes on with a move that was
/// cut short. Gives what its tasks counted.
Totals reshard(Deployment& deployment);

}  // namespace weir::detail::maintenance

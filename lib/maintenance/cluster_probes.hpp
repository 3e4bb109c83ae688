#pragma once

#include "maintenance/deployment.hpp"
#include "manifest/build_check.hpp"

namespace weir::detail::maintenance {

/// Tries what a run needs of the cluster: rights on the topics that exist, a transaction, and
/// commit metadata that comes back whole. It commits only as the group `<application.id>-check`.
std::vector<Finding> probe_cluster(Deployment& deployment);

}  // namespace weir::detail::maintenance

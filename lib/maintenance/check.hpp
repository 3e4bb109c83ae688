#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// Compares the build with what is on the brokers, and changes nothing.
std::vector<Finding> check(Deployment& deployment);

}  // namespace weir::detail::maintenance

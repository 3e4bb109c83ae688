#pragma once

#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

struct Finding {
  /// Whether it stands in the way of deploying the build.
  bool is_problem;
  std::string text;
};

/// Compares the build with what is on the brokers, and changes nothing.
std::vector<Finding> check(Deployment& deployment);

}  // namespace weir::detail::maintenance

#pragma once

#include "cluster/log_view.hpp"
#include "partitioning/key_fit.hpp"

namespace weir::detail::cluster {

/// Where a query finds each task.
struct Routes {
  struct Part {
    /// By partition. Null for a task that has no owner.
    std::vector<const Assignment*> owners;
    KeyFits key_fits = {};
  };

  /// The plan is in the numbers of the topology with that hash.
  Routes(SharedPlan in_force, std::uint64_t shape, Incarnation self, const LogView& log);

  SharedPlan plan;
  /// Null if the plan leaves this process out.
  const Assignment* own = nullptr;
  std::vector<Part> parts;
};

}  // namespace weir::detail::cluster

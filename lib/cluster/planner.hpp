#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "cluster/log_view.hpp"

namespace weir::detail::cluster {

struct PlanningPolicy {
  std::size_t standby_replicas = 0;
  std::size_t warmup_replicas = 2;
  std::int64_t acceptable_lag = 10'000;
};

/// Who is there, judging by the log and a later description of the group.
struct Membership {
  /// Those that the next plan names.
  std::map<Incarnation, Process> present;
  /// Those that may still commit and that it does not name. They must be fenced first.
  std::set<Incarnation> to_fence;
  /// A member of the group has yet to be heard from, and with no plan it could be holding anything.
  bool is_incomplete = false;
};

/// `overdue` are those that missed a release deadline, or have been silent past their limit.
Membership judge_membership(const LogView& log, const std::set<std::string>& group,
                            const std::set<Incarnation>& overdue);

/// The plan that follows the one in force, once all in `membership.to_fence` are fenced. Its log id
/// is 0 if it is the first.
Plan next_plan(const LogView& log, const Membership& membership, const PlanningPolicy& policy);

}  // namespace weir::detail::cluster

#pragma once

#include "cluster/log_view.hpp"

// Topologies that run side by side. A sub-topology is known by the topics that it reads.

namespace weir::detail::cluster {

/// Turns one shape's task numbers into another's.
class Renumbering {
 public:
  Renumbering(const Shape& from, const Shape& to);

  /// Empty if the other has no such sub-topology.
  std::optional<TaskId> operator()(TaskId task) const;
  TaskSet operator()(const TaskSet& tasks) const;
  template <class Value>
  std::map<TaskId, Value> operator()(const std::map<TaskId, Value>& by_task) const {
    std::map<TaskId, Value> renumbered;
    for (const auto& [task, value] : by_task) {
      if (const auto other = (*this)(task)) renumbered.emplace(*other, value);
    }
    return renumbered;
  }

 private:
  bool is_identity_;
  std::map<std::int32_t, std::int32_t> numbers_;
};

/// The plan in the numbers of `shape`, without the tasks that this lacks.
Plan renumbered(Plan plan, const Shape& shape);

/// Whether the plan can give tasks to a process of that shape.
bool admits(const Plan& plan, const Shape& shape);

/// Why a topology cannot join those of the plan in force, if it cannot.
std::optional<std::string> why_kept_out(const LogView& log, const Shape& shape);

/// Gives the next plan its shape and versions. Its assignments must name those that are present.
/// False if no process of the old ones is left, so that nothing carries over.
bool choose_versions(const LogView& log, Plan& next);

}  // namespace weir::detail::cluster

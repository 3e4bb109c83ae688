#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "cluster/records.hpp"

// Decides where tasks should be. Whether they may go there yet is the planner's business.

namespace weir::detail::cluster {

/// A process that can take tasks, as an index.
using Host = std::size_t;

struct TaskSituation {
  TaskId id;
  bool has_changelogs = false;
  /// Where it runs now, if that process stays.
  std::optional<Host> owner = {};
  /// Where it should be. On entry, where it was last meant to be.
  std::optional<Host> home = {};
  /// Nobody runs it, so it cannot wait for a warm-up.
  bool is_orphan = false;
  std::map<Host, Copy> copies = {};
  /// On entry, the present ones.
  std::set<Host> standbys = {};
  /// Those whose topology lacks it.
  std::set<Host> unable = {};
  /// Those that may not run it now, which includes the unable.
  std::set<Host> barred = {};
};

/// Gives a home to every task that any host may run: sticky, and balanced within each sub-topology
/// and overall. An orphan gets an `owner` too: the most caught-up copy, whatever the balance.
void place_actives(std::vector<TaskSituation>& tasks, std::size_t hosts);

/// Gives each task with changelogs `replicas` standbys, none of them on its owner. `tags` are
/// each host's: a task's copies share as few as they can, and only then are they balanced.
void place_standbys(std::vector<TaskSituation>& tasks, const std::vector<Tags>& tags,
                    std::size_t replicas);

}  // namespace weir::detail::cluster

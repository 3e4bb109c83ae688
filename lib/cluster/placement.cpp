#include "cluster/placement.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace weir::detail::cluster {
namespace {

using Counts = std::vector<int>;

/// Higher is better. Warm copies are equal: their positions differ only by when they were reported.
std::int64_t readiness(const TaskSituation& task, Host host) {
  if (task.owner == host) return INT64_MAX;
  const auto copy = task.copies.find(host);
  if (copy == task.copies.end()) return 0;
  return copy->second.is_warm ? INT64_MAX - 1 : copy->second.position;
}

/// The host with the lowest score; there is at least one.
Host best_host(std::size_t hosts, const auto& score) {
  Host best = 0;
  auto lowest = score(best);
  for (Host host = 1; host < hosts; ++host) {
    if (const auto each = score(host); each < lowest)
      std::tie(best, lowest) = std::pair{host, each};
  }
  return best;
}

class Balancer {
 public:
  Balancer(std::vector<TaskSituation>& tasks, std::size_t hosts) : hosts_{hosts}, total_(hosts) {
    for (TaskSituation& task : tasks) {
      Part& part = parts_[task.id.subtopology];
      part.load.resize(hosts);
      part.tasks.push_back(&task);
      if (task.home) settle(task, *std::exchange(task.home, std::nullopt));
    }
  }

  void house(TaskSituation& task) {
    if (task.barred.size() == hosts_) return;
    const Counts& load = parts_[task.id.subtopology].load;
    const Host host = best_host(hosts_, [&](Host each) {
      return std::tuple{task.barred.contains(each), -readiness(task, each), load[each],
                        total_[each]};
    });
    if (task.is_orphan) task.owner = host;
    if (!task.home) settle(task, host);
  }

  void balance() {
    for (const auto& entry : parts_) {
      const Part& part = entry.second;
      level(part.load, [&](Host from, Host to) { return shift(part, from, to); });
    }
    level(total_, [&](Host from, Host to) {
      // Such a move keeps the sub-topology balanced.
      return std::ranges::any_of(parts_, [&](const auto& entry) {
        return entry.second.load[from] > entry.second.load[to] && shift(entry.second, from, to);
      });
    });
  }

 private:
  struct Part {
    Counts load;
    std::vector<TaskSituation*> tasks;
  };

  [[nodiscard]] std::pair<Host, Host> extremes(const Counts& load) const {
    return {best_host(hosts_, [&](Host host) { return std::pair{load[host], total_[host]}; }),
            best_host(hosts_, [&](Host host) { return std::pair{-load[host], -total_[host]}; })};
  }

  /// Moves tasks until the loads differ by at most one, or no move that would help is allowed.
  void level(const Counts& load, const auto& try_move) {
    for (bool has_moved = true; has_moved;) {
      const auto [low, high] = extremes(load);
      if (load[high] - load[low] <= 1) return;
      has_moved = try_move(high, low);
      for (Host from = 0; from < hosts_ && !has_moved; ++from) {
        for (Host to = 0; to < hosts_ && !has_moved; ++to)
          has_moved = load[from] - load[to] > 1 && try_move(from, to);
      }
    }
  }

  void settle(TaskSituation& task, Host host) {
    Counts& load = parts_[task.id.subtopology].load;
    if (task.home) {
      --load[*task.home];
      --total_[*task.home];
    }
    task.home = host;
    ++load[host];
    ++total_[host];
  }

  /// Moves the task that costs least: one that the target has a copy of, or that is moving anyway.
  bool shift(const Part& part, Host from, Host to) {
    const auto may_move = [&](const TaskSituation* task) {
      return task->home == from && !task->barred.contains(to);
    };
    TaskSituation* best = *std::ranges::max_element(part.tasks, {}, [&](const TaskSituation* task) {
      return std::tuple{may_move(task), may_move(task) ? readiness(*task, to) : 0,
                        task->owner != from};
    });
    if (!may_move(best)) return false;
    settle(*best, to);
    return true;
  }

  std::size_t hosts_;
  Counts total_;
  std::map<std::int32_t, Part> parts_;
};

bool is_at_rest(const TaskSituation& task) {
  return task.owner == task.home && std::ranges::all_of(task.standbys, [&](Host host) {
           return task.copies.contains(host) && task.copies.at(host).is_warm;
         });
}

/// How many tags `host` shares with the task's owner and standbys, but for the one it would
/// replace.
std::ptrdiff_t shared_tags(const TaskSituation& task, const std::vector<Tags>& tags, Host host,
                           std::optional<Host> replaced = {}) {
  const auto shared_with = [&](Host other) {
    return std::ranges::count_if(tags[host], [&](const auto& tag) {
      const auto theirs = tags[other].find(tag.first);
      return theirs != tags[other].end() && theirs->second == tag.second;
    });
  };
  const std::optional<Host> owner = task.owner ? task.owner : task.home;
  std::ptrdiff_t shared = owner && owner != host ? shared_with(*owner) : 0;
  for (const Host other : task.standbys) shared += other == replaced ? 0 : shared_with(other);
  return shared;
}

bool may_take_standby(const TaskSituation& task, Host host) {
  return task.owner != host && !task.standbys.contains(host) && !task.barred.contains(host);
}

void move_standby(TaskSituation& task, Host from, Host to, Counts& load) {
  task.standbys.erase(from);
  task.standbys.insert(to);
  --load[from];
  ++load[to];
}

/// Moves one standby of each task that is at rest, if it would share fewer tags elsewhere.
void spread_standbys(std::vector<TaskSituation>& tasks, const std::vector<Tags>& tags,
                     Counts& load) {
  for (TaskSituation& task : tasks) {
    if (!is_at_rest(task)) continue;
    for (const Host from : task.standbys) {
      const std::ptrdiff_t shared = shared_tags(task, tags, from, from);
      if (shared == 0) continue;
      const Host to = best_host(tags.size(), [&](Host each) {
        return std::tuple{!may_take_standby(task, each), shared_tags(task, tags, each, from),
                          load[each]};
      });
      if (!may_take_standby(task, to) || shared_tags(task, tags, to, from) >= shared) continue;
      move_standby(task, from, to, load);
      break;
    }
  }
}

/// A standby that moves starts cold, so each host takes at most one at a time, each task gives up
/// at most one, and only while all else is well.
void even_out_standbys(std::vector<TaskSituation>& tasks, const std::vector<Tags>& tags,
                       Counts& load) {
  if (!std::ranges::all_of(tasks, is_at_rest)) return;
  std::vector<Host> takers(load.size());
  std::iota(takers.begin(), takers.end(), Host{0});
  std::ranges::stable_sort(takers, {}, [&](Host host) { return load[host]; });
  for (const Host to : takers) {
    if (std::ranges::max(load) - load[to] <= 1) continue;
    TaskSituation* chosen = nullptr;
    Host from = to;
    for (TaskSituation& task : tasks) {
      for (const Host host : task.standbys) {
        if (load[host] <= std::max(load[from], load[to] + 1)) continue;
        if (!may_take_standby(task, to) || !is_at_rest(task) ||
            shared_tags(task, tags, to, host) > shared_tags(task, tags, host, host))
          continue;
        chosen = &task;
        from = host;
      }
    }
    if (chosen != nullptr) move_standby(*chosen, from, to, load);
  }
}

/// Where a task's standbys may not be. One on an older version is better than none.
std::set<Host> unfit_for_standbys(const TaskSituation& task, std::size_t hosts) {
  std::set<Host> unfit = task.barred;
  if (task.owner) unfit.insert(*task.owner);
  if (unfit.size() == hosts) unfit = task.unable;
  if (task.owner) unfit.insert(*task.owner);
  return unfit;
}

}  // namespace

void place_actives(std::vector<TaskSituation>& tasks, std::size_t hosts) {
  if (hosts == 0) return;
  Balancer balancer{tasks, hosts};
  // Those with a copy first, so that the others fill the gaps that these leave.
  for (const bool has_copies : {true, false}) {
    for (TaskSituation& task : tasks) {
      if ((task.is_orphan || !task.home) && task.copies.empty() != has_copies) balancer.house(task);
    }
  }
  balancer.balance();
  for (TaskSituation& task : tasks) {
    // With no head start anywhere, it may as well begin at home.
    if (task.is_orphan && task.owner && task.home && task.owner != task.home) {
      const Host first_choice = *std::exchange(task.owner, std::nullopt);
      task.owner =
          readiness(task, *task.home) >= readiness(task, first_choice) ? *task.home : first_choice;
    }
  }
}

void place_standbys(std::vector<TaskSituation>& tasks, const std::vector<Tags>& tags,
                    std::size_t replicas) {
  const std::size_t hosts = tags.size();
  if (hosts == 0) return;
  Counts load(hosts);
  for (TaskSituation& task : tasks) {
    for (const Host host : unfit_for_standbys(task, hosts)) task.standbys.erase(host);
    const std::size_t wanted = task.has_changelogs ? replicas : 0;
    while (task.standbys.size() > wanted) {
      // A copy that warms up for a move is an extra one, and the planner adds it again.
      task.standbys.erase(std::ranges::min(task.standbys, {}, [&](Host host) {
        return std::pair{readiness(task, host), host != task.home};
      }));
    }
    for (const Host host : task.standbys) ++load[host];
  }
  for (TaskSituation& task : tasks) {
    const std::set<Host> unfit = unfit_for_standbys(task, hosts);
    const std::size_t wanted = std::min(replicas, hosts - unfit.size());
    while (task.has_changelogs && task.standbys.size() < wanted) {
      const Host host = best_host(hosts, [&](Host each) {
        return std::tuple{unfit.contains(each) || task.standbys.contains(each),
                          shared_tags(task, tags, each), -readiness(task, each), load[each]};
      });
      task.standbys.insert(host);
      ++load[host];
    }
  }
  spread_standbys(tasks, tags, load);
  even_out_standbys(tasks, tags, load);
}

}  // namespace weir::detail::cluster

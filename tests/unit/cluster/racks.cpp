#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <utility>

#include "cluster/placement.hpp"

namespace weir::detail::cluster {

TEST_CASE("a task's copies come to rest in as many racks as there can be") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random{seed};
    std::vector<Tags> hosts(2 + (random() % 7));
    std::set<Tags> racks;
    for (Tags& tags : hosts) racks.insert(tags = {{"rack", std::to_string(random() % 3)}});
    const std::size_t replicas = 1 + (random() % 2);
    std::vector<TaskSituation> tasks(1 + (random() % 12));
    for (TaskSituation& task : tasks) {
      task.has_changelogs = true;
      task.owner = task.home = random() % hosts.size();
      if (random() % 2 == 0) task.standbys.insert(random() % hosts.size());
    }

    // Each round ends with every standby warm.
    bool has_moved = true;
    for (int round = 0; round < 40 && std::exchange(has_moved, false); ++round) {
      const std::vector<TaskSituation> before = tasks;
      place_standbys(tasks, hosts, replicas);
      has_moved = round == 0 || !std::ranges::equal(tasks, before, {}, &TaskSituation::standbys,
                                                    &TaskSituation::standbys);
      for (TaskSituation& task : tasks) {
        task.copies.clear();
        for (const Host host : task.standbys) task.copies[host] = {1, true};
      }
    }
    CHECK(!has_moved);
    for (const TaskSituation& task : tasks) {
      std::set<Tags> used{hosts[*task.owner]};
      for (const Host host : task.standbys) used.insert(hosts[host]);
      CHECK(task.standbys.size() == std::min(replicas, hosts.size() - 1));
      CHECK(used.size() == std::min(racks.size(), replicas + 1));
    }
  }
}

}  // namespace weir::detail::cluster

#pragma once

#include "actors/messages.hpp"
#include "cluster/routes.hpp"

namespace weir::detail {

/// Who has which task, for threads that are not the coordinator's.
struct TaskLocator {
  struct Placement {
    /// Null until one has been read, and while another topology is in force.
    cluster::SharedPlan plan;
    cluster::Incarnation own = {};
  };
  /// Sends a PeerQuery to an endpoint. Later, on any thread, it gives the PeerAnswer or a problem.
  /// An answer comes on one where the serdes of the store `decoded` may run.
  using Forwarder = std::function<void(
      std::optional<std::size_t> decoded, const std::string& endpoint, std::string query,
      std::function<void(std::string answer, std::string problem)>)>;

  /// No task stands for the global stores.
  [[nodiscard]] Address<ChangelogMessage> changelog_actor(std::optional<TaskId> task) const {
    const auto [lock, all] = changelog_actors.lock();
    return all.contains(task) ? all.at(task) : Address<ChangelogMessage>{};
  }

  /// Whether the latest routes give this process a task that those do.
  [[nodiscard]] bool runs(TaskId task, const cluster::Routes& earlier) const {
    const auto [lock, latest] = routes.lock();
    return latest.get() == &earlier ||
           (latest && latest->own != nullptr && latest->own->active.contains(task));
  }
  /// It lasts as long as this.
  [[nodiscard]] SharedCopy& copy_of(std::optional<TaskId> task) const {
    return copies.lock().value[task];
  }

  Locked<Placement> placement;
  /// Null while the plan is, and unless a store is queryable.
  Locked<std::shared_ptr<const cluster::Routes>> routes;
  Locked<std::map<std::optional<TaskId>, SharedCopy>> copies;
  /// Emptied before the actor system ends.
  Locked<std::map<std::optional<TaskId>, Address<ChangelogMessage>>> changelog_actors;
  /// Names the tasks that hold all threads, or is empty.
  Locked<std::string> blockage;
  /// Null unless HTTP is being served.
  std::atomic<std::shared_ptr<const Forwarder>> forwarder;
};

}  // namespace weir::detail

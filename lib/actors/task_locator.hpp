#pragma once

#include "actors/messages.hpp"

namespace weir::detail {

/// Who has which task, for threads that are not the coordinator's.
struct TaskLocator {
  struct Placement {
    /// Null until one has been read, and while another topology is in force.
    cluster::SharedPlan plan;
    cluster::Incarnation own = {};
  };
  /// Sends a PartitionQuery to an endpoint and gives its PartitionAnswer, or throws TryAgain.
  using Forwarder =
      std::function<std::string(const std::string& endpoint, const std::string& query)>;

  /// No task stands for the global stores.
  [[nodiscard]] Address<ChangelogMessage> changelog_actor(std::optional<TaskId> task) const {
    const auto [lock, all] = changelog_actors.lock();
    return all.contains(task) ? all.at(task) : Address<ChangelogMessage>{};
  }

  Locked<Placement> placement;
  /// Emptied before the actor system ends.
  Locked<std::map<std::optional<TaskId>, Address<ChangelogMessage>>> changelog_actors;
  /// Names the tasks that hold all threads, or is empty.
  Locked<std::string> blockage;
  /// Null unless HTTP is being served.
  std::atomic<std::shared_ptr<const Forwarder>> forwarder;
};

}  // namespace weir::detail

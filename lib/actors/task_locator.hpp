#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "actors/messages.hpp"
#include "cluster/records.hpp"

namespace weir::detail {

/// Who has which task, for threads that are not the coordinator's.
class TaskLocator {
 public:
  struct Placement {
    /// Null until one has been read, and while another topology is in force.
    cluster::SharedPlan plan;
    cluster::Incarnation own = {};
  };

  /// Sends a PartitionQuery to an endpoint and gives its PartitionAnswer, or throws TryAgain. Null
  /// unless HTTP is being served.
  using Forwarder =
      std::function<std::string(const std::string& endpoint, const std::string& query)>;
  std::atomic<std::shared_ptr<const Forwarder>> forwarder;

  void set(Placement placement) {
    const std::scoped_lock lock{mutex_};
    placement_ = std::move(placement);
  }
  [[nodiscard]] Placement placement() const {
    const std::scoped_lock lock{mutex_};
    return placement_;
  }

  /// No task stands for the global stores.
  void set_changelog_actor(std::optional<TaskId> task, Address<ChangelogMessage> actor) {
    const std::scoped_lock lock{mutex_};
    changelog_actors_[task] = std::move(actor);
  }
  [[nodiscard]] Address<ChangelogMessage> changelog_actor(std::optional<TaskId> task) const {
    const std::scoped_lock lock{mutex_};
    return changelog_actors_.contains(task) ? changelog_actors_.at(task)
                                            : Address<ChangelogMessage>{};
  }

  /// Names the tasks that hold all threads, or is empty.
  void set_blockage(std::string text) {
    const std::scoped_lock lock{mutex_};
    blockage_ = std::move(text);
  }
  [[nodiscard]] std::string blockage() const {
    const std::scoped_lock lock{mutex_};
    return blockage_;
  }

  /// Addresses must not outlive the actor system.
  void clear() {
    const std::scoped_lock lock{mutex_};
    placement_ = {};
    changelog_actors_.clear();
  }

 private:
  mutable std::mutex mutex_;
  Placement placement_;
  std::string blockage_;
  std::map<std::optional<TaskId>, Address<ChangelogMessage>> changelog_actors_;
};

}  // namespace weir::detail

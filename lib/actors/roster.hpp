#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "actors/messages.hpp"
#include "cluster/records.hpp"

namespace weir::detail {

/// Who has which task, for threads that are not the coordinator's.
class Roster {
 public:
  struct Placement {
    /// Null until one has been read, and while another topology is in force.
    cluster::SharedPlan plan;
    cluster::Incarnation own = 0;
  };

  void set(Placement placement) {
    const std::scoped_lock lock{mutex_};
    placement_ = std::move(placement);
  }
  [[nodiscard]] Placement placement() const {
    const std::scoped_lock lock{mutex_};
    return placement_;
  }

  /// No task stands for the global stores.
  void set_keeper(std::optional<TaskId> task, Address<ChangelogMessage> keeper) {
    const std::scoped_lock lock{mutex_};
    keepers_[task] = std::move(keeper);
  }
  [[nodiscard]] Address<ChangelogMessage> keeper(std::optional<TaskId> task) const {
    const std::scoped_lock lock{mutex_};
    return keepers_.contains(task) ? keepers_.at(task) : Address<ChangelogMessage>{};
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
    keepers_.clear();
  }

 private:
  mutable std::mutex mutex_;
  Placement placement_;
  std::string blockage_;
  std::map<std::optional<TaskId>, Address<ChangelogMessage>> keepers_;
};

}  // namespace weir::detail

#pragma once

#include "scheduler.hpp"
#include "state/state_directory.hpp"

namespace weir::simulation {

/// What outlasts a process. A copy is a snapshot.
struct Disk {
  struct Files {
    using Table = std::map<std::string, std::pair<std::string, Timestamp>>;

    std::map<std::string, Table> tables;
    std::string metadata;
  };

  std::int64_t id = detail::random_id();
  /// No task stands for the global stores.
  std::map<std::optional<detail::TaskId>, Files> files = {};
  /// Until then a reader is often in the way of a write.
  Instant busy_until = {};
};

/// Sees a task's files after each write that has completed.
using DiskObserver = std::function<void(detail::TaskId, const Disk::Files&)>;

/// A kill can strike within a write. Once the host is dead, the disk is left alone.
std::unique_ptr<detail::StateDirectory> mount(Disk& disk, Host& host, DiskObserver observer);

}  // namespace weir::simulation

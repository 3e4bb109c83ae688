#pragma once

#include "actors/task_locator.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// What outlives a process's actors. Each actor hands its parts only what they need of it.
struct Services {
  Services(const Topology& topology, Config settings)
      : config{std::move(settings)}, blueprint{topology, config.application_id} {}

  const Config config;
  const Blueprint blueprint;
  /// Set before any actor but the coordinator starts.
  std::unique_ptr<StateDirectory> directory;
  Connection kafka{config, blueprint};
  Tally tally;
  Meter meter;
  TaskLocator locator;
  PurgeList purge_list;
  std::atomic<std::size_t> local_copies = 0;
  std::atomic<bool> is_paused = false;
};

}  // namespace weir::detail

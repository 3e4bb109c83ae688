#pragma once

#include "actors/actor.hpp"
#include "broker/clients.hpp"
#include "config/config.hpp"
#include "state/state_directory.hpp"

namespace weir::detail {

/// What a process runs on. The simulation has its own of each.
struct Platform {
  std::function<std::unique_ptr<ActorSystem>(std::int32_t threads)> start_actors;
  std::function<std::unique_ptr<broker::Clients>(const Config&)> connect;
  std::function<std::unique_ptr<StateDirectory>(const std::filesystem::path&)> lock_directory;
  /// That takes a thread, on the machine's own clock.
  bool samples_time = false;
};

/// CAF, librdkafka and LMDB.
Platform real_platform();

}  // namespace weir::detail

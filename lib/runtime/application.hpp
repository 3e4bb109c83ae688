#pragma once

#include "actors/services.hpp"
#include "runtime/lifecycle.hpp"

namespace weir::detail {

/// What a process runs on. The simulation has its own of each.
struct Platform {
  std::function<std::unique_ptr<ActorSystem>(std::int32_t threads)> start_actors;
  std::function<std::unique_ptr<broker::Clients>(const Config&)> connect;
  std::function<std::unique_ptr<StateDirectory>(const std::filesystem::path&)> lock_directory;
};

/// What lies behind an Application.
struct ApplicationCore {
  ApplicationCore(const Topology& topology, Config config)
      : services{topology, std::move(config)} {}

  static ApplicationCore& of(const Application& application) { return *Access::inner(application); }

  Partitioning start_up();
  [[nodiscard]] std::vector<Metric> metrics() const;

  Services services;
  Platform platform;
  Lifecycle lifecycle{services.config};
  std::mutex mutex;
  std::unique_ptr<ActorSystem> actors;
  Address<CoordinatorMessage> coordinator;
};

}  // namespace weir::detail

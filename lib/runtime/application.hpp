#pragma once

#include "actors/services.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/platform.hpp"
#include "runtime/time_sampler.hpp"

namespace weir::detail {

/// What lies behind an Application.
struct ApplicationCore {
  ApplicationCore(const Topology& topology, Config config)
      : services{topology, std::move(config)} {}

  static ApplicationCore& of(const Application& application) { return *Access::inner(application); }

  [[nodiscard]] std::vector<Metric> metrics() const;

  Services services;
  Platform platform = real_platform();
  Lifecycle lifecycle{services.config};
  std::mutex mutex;
  std::unique_ptr<ActorSystem> actors;
  Address<CoordinatorMessage> coordinator;
  std::jthread time_sampler;
};

}  // namespace weir::detail

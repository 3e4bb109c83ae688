#pragma once

#include <memory>
#include <mutex>

#include "actors/lifecycle.hpp"
#include "actors/runtime.hpp"
#include "weir/application.hpp"

namespace weir::detail {

/// What lies behind an Application.
struct ApplicationCore {
  ApplicationCore(const Topology& topology, Config config) : runtime{topology, std::move(config)} {}

  static ApplicationCore& of(const Application& application) { return *Access::inner(application); }

  Runtime runtime;
  Lifecycle lifecycle{runtime.config};
  std::mutex mutex;
  std::unique_ptr<ActorSystem> actors;
  Address<CoordinatorMessage> coordinator;
};

}  // namespace weir::detail

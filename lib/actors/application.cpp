#include "weir/application.hpp"

#include "actors/coordinator_actor.hpp"

namespace weir {

class Application::Implementation {
 public:
  Implementation(const Topology& topology, detail::Config config)
      : runtime{topology, std::move(config)} {}

  detail::Runtime runtime;
  detail::Lifecycle lifecycle{runtime.config};
  std::mutex mutex;
  std::unique_ptr<detail::ActorSystem> actors;
  detail::Address<detail::CoordinatorMessage> coordinator;
};

Application::Application(const Topology& topology, const Settings& settings, Handlers handlers)
    : implementation_{std::make_unique<Implementation>(
          topology, detail::make_config(settings, std::move(handlers)))} {
  if (implementation_->runtime.config.bootstrap_servers.empty()) {
    throw UsageError{"bootstrap.servers is required"};
  }
}

Application::~Application() {
  if (!implementation_->actors) return;
  stop();
  implementation_->lifecycle.wait();
  if (!implementation_->lifecycle.is_stuck()) return;
  // A thread that is stuck in a processor cannot be ended, so what it uses must stay.
  [[maybe_unused]] const Implementation* kept = implementation_.release();
}

void Application::start(Until until) {
  Implementation& self = *implementation_;
  const std::scoped_lock lock{self.mutex};
  if (self.actors) throw UsageError{"an Application can be started only once"};
  self.runtime.until = until;
  self.actors = std::make_unique<detail::ActorSystem>(self.runtime.config.threads);
  self.coordinator = self.actors->spawn<detail::CoordinatorActor>(
      detail::Pool::own_thread, self.runtime, *self.actors, self.lifecycle);
  if (self.runtime.is_stop_requested) self.coordinator.send(detail::Close{});
}

void Application::stop() {
  const std::scoped_lock lock{implementation_->mutex};
  implementation_->runtime.is_stop_requested = true;
  implementation_->coordinator.send(detail::Close{});
}

void Application::wait() {
  if (const std::scoped_lock lock{implementation_->mutex}; !implementation_->actors) {
    throw UsageError{"call start before wait"};
  }
  if (const auto error = implementation_->lifecycle.wait()) std::rethrow_exception(error);
}

State Application::state() const { return implementation_->lifecycle.state(); }

Totals Application::totals() const { return implementation_->runtime.tally.totals(); }

}  // namespace weir

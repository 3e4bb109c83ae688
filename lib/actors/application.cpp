#include "actors/application.hpp"

#include "actors/coordinator_actor.hpp"

namespace weir {

Application::Application(const Topology& topology, const Settings& settings, Handlers handlers)
    : inner_{std::make_unique<detail::ApplicationCore>(
          topology, detail::make_config(settings, std::move(handlers)))} {
  if (inner_->runtime.config.bootstrap_servers.empty()) {
    throw UsageError{"bootstrap.servers is required"};
  }
}

Application::~Application() {
  if (!inner_->actors) return;
  stop();
  inner_->lifecycle.wait();
  if (!inner_->lifecycle.is_stuck()) return;
  // A thread that is stuck in a processor cannot be ended, so what it uses must stay.
  [[maybe_unused]] const detail::ApplicationCore* kept = inner_.release();
}

void Application::start(Until until) {
  detail::ApplicationCore& self = *inner_;
  const std::scoped_lock lock{self.mutex};
  if (self.actors) throw UsageError{"an Application can be started only once"};
  self.runtime.until = until;
  self.actors = std::make_unique<detail::ActorSystem>(self.runtime.config.threads);
  self.coordinator = self.actors->spawn<detail::CoordinatorActor>(
      detail::Pool::own_thread, self.runtime, *self.actors, self.lifecycle);
  if (self.runtime.is_stop_requested) self.coordinator.send(detail::Close{});
}

void Application::stop() {
  const std::scoped_lock lock{inner_->mutex};
  inner_->runtime.is_stop_requested = true;
  inner_->coordinator.send(detail::Close{});
}

void Application::wait() {
  if (const std::scoped_lock lock{inner_->mutex}; !inner_->actors) {
    throw UsageError{"call start before wait"};
  }
  if (const auto error = inner_->lifecycle.wait()) std::rethrow_exception(error);
}

State Application::state() const { return inner_->lifecycle.state(); }

Totals Application::totals() const { return inner_->runtime.tally.totals(); }

std::vector<Metric> Application::metrics() const { return inner_->runtime.metrics(state()); }

}  // namespace weir

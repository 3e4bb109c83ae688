#include "runtime/application.hpp"

#include "actors/coordinator_actor.hpp"
#include "base/text.hpp"
#include "kafka/clients.hpp"
#include "runtime/start_up.hpp"
#include "upgrade/local_files.hpp"

namespace weir {
namespace detail {

Platform real_platform() {
  return {start_caf,
          [](const Config& config) { return std::make_unique<kafka::KafkaClients>(config); },
          [](const std::filesystem::path& path) {
            auto directory = lock_state_directory(path);
            upgrade::add_checksums(path);
            return directory;
          },
          true};
}

std::vector<Metric> ApplicationCore::metrics() const {
  Meter more;
  for (const auto& [reason, count] : services.tally.totals().dropped) {
    more.add(metric::dropped, {{"reason", printable(reason)}}, static_cast<double>(count));
  }
  more.set(metric::application, {{"application_id", services.config.application_id}}, 1, this);
  const std::string_view state = name_of(lifecycle.state());
  for (const std::string_view name : state_names) {
    more.set(metric::state, {{"state", std::string{name}}}, name == state ? 1 : 0, this);
  }
  std::vector<Metric> all = services.meter.read();
  std::ranges::move(more.read(), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &Metric::name);
  return all;
}

}  // namespace detail

Application::Application(const Topology& topology, const Settings& settings, Handlers handlers)
    : inner_{std::make_unique<detail::ApplicationCore>(
          topology, detail::make_config(settings, std::move(handlers)))} {
  if (inner_->services.config.bootstrap_servers.empty()) {
    throw UsageError{"bootstrap.servers is required"};
  }
}

Application::~Application() {
  if (!inner_->actors) return;
  stop();
  if (!inner_->lifecycle.wait().is_stuck) return;
  // A thread that is stuck in a processor cannot be ended, so what it uses must stay.
  [[maybe_unused]] const detail::ApplicationCore* kept = inner_.release();
}

void Application::start(Until until) {
  detail::ApplicationCore& self = *inner_;
  const std::scoped_lock lock{self.mutex};
  if (self.actors) throw UsageError{"an Application can be started only once"};
  self.services.goal.until = until;
  self.actors = self.platform.start_actors(self.services.config.threads);
  self.coordinator = self.actors->spawn<detail::CoordinatorActor>(
      detail::Pool::own_thread, self.services, *self.actors,
      detail::CoordinatorActor::Process{
          [&self] { return start_up(self.services, self.platform); },
          std::bind_front(&detail::Lifecycle::set, &self.lifecycle),
          std::bind_front(&detail::ApplicationCore::metrics, &self),
          std::bind_front(&detail::Lifecycle::finish, &self.lifecycle)});
  if (self.platform.samples_time) self.time_sampler = start_time_sampler(self.services);
  if (self.services.stop.is_requested) self.coordinator.send(detail::Close{});
}

void Application::stop() {
  const std::scoped_lock lock{inner_->mutex};
  inner_->services.stop.is_requested = true;
  inner_->coordinator.send(detail::Close{});
}

void Application::pause() { inner_->services.is_paused = true; }

void Application::resume() {
  const std::scoped_lock lock{inner_->mutex};
  inner_->services.is_paused = false;
  inner_->coordinator.send(detail::Resumed{});
}

void Application::wait() {
  if (const std::scoped_lock lock{inner_->mutex}; !inner_->actors) {
    throw UsageError{"call start before wait"};
  }
  if (const auto error = inner_->lifecycle.wait().error) std::rethrow_exception(error);
}

State Application::state() const { return inner_->lifecycle.state(); }

Totals Application::totals() const { return inner_->services.tally.totals(); }

std::vector<Metric> Application::metrics() const { return inner_->metrics(); }

}  // namespace weir

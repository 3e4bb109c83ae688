#include "runtime/application.hpp"

#include "actors/coordinator_actor.hpp"
#include "base/text.hpp"
#include "kafka/clients.hpp"

namespace weir {
namespace detail {

Platform real_platform() {
  return {start_caf,
          [](const Config& config) { return std::make_unique<kafka::KafkaClients>(config); },
          lock_state_directory};
}

Partitioning ApplicationCore::start_up() {
  const Config& config = services.config;
  services.directory = platform.lock_directory(config.state_dir / config.application_id);
  services.clients = platform.connect(config);
  broker::Clients& clients = *services.clients;
  services.topics = std::make_unique<TopicAdmin>(config, services.blueprint, clients,
                                                 services.catalog, services.stop);
  services.surveyor = std::make_unique<TaskSurveyor>(config, services.blueprint, clients,
                                                     services.catalog, services.manifest);
  if (!config.endpoint.empty() && !services.locator.forwarder.load()) {
    config.log.warning(
        "application.server is set, but this program does not call weir::serve_http");
  }
  TopicAdmin& topics = *services.topics;
  topics.await_broker();
  services.manifest.recall(topics.await_earlier_release());
  const bool is_lasting = services.goal.until == Until::stopped;
  Partitioning partitioning = topics.set_up(is_lasting ? TopicAdmin::Purpose::lasting_run
                                                       : TopicAdmin::Purpose::run_to_end);
  std::size_t inputs = 0;
  std::size_t changelogs = services.blueprint.global_stores().size();
  for (std::size_t index = 0; const Subtopology& part : services.blueprint.subtopologies()) {
    const auto tasks = static_cast<std::size_t>(partitioning.tasks[index++]);
    for (const std::size_t source : part.sources)
      inputs += tasks * services.catalog.topics_of(source).size();
    changelogs += tasks * (part.stores.size() + part.global_stores.size());
  }
  clients.open_consumers(inputs, changelogs);
  if (!is_lasting) services.goal.input_ends = topics.capture_input_ends();
  return partitioning;
}

std::vector<Metric> ApplicationCore::metrics() const {
  Meter more;
  for (const auto& [reason, count] : services.tally.totals().dropped) {
    more.add(metric::dropped, {{"reason", printable(reason)}}, static_cast<double>(count));
  }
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
          std::bind_front(&detail::ApplicationCore::start_up, &self),
          std::bind_front(&detail::Lifecycle::set, &self.lifecycle),
          std::bind_front(&detail::ApplicationCore::metrics, &self),
          std::bind_front(&detail::Lifecycle::finish, &self.lifecycle)});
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

#include "actors/coordinator_actor.hpp"

#include "actors/topic_setup.hpp"
#include "base/superseded.hpp"
#include "base/text.hpp"
#include "kafka/admin.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_interval = 100ms;
/// Ticks are much of an idle process's cost, so they slow down once it has been running awhile.
constexpr auto calm_tick_interval = 250ms;
constexpr auto calm_after = 2s;

std::exception_ptr error_saying(const std::string& message) {
  return std::make_exception_ptr(Error{message});
}

}  // namespace

CoordinatorActor::CoordinatorActor(Runtime& runtime, ActorSystem& actors, Lifecycle& lifecycle)
    : runtime_{runtime}, actors_{actors}, lifecycle_{lifecycle} {}

void CoordinatorActor::handle(CoordinatorMessage& message) {
  std::visit(
      [this]<class Message>(Message& each) {
        if constexpr (requires { supervisor_->receive(each); }) {
          supervisor_->receive(each);
        } else if constexpr (std::same_as<Message, Start>) {
          start();
        } else if constexpr (std::same_as<Message, Close>) {
          enter(Phase::handing_over);
        } else if constexpr (std::same_as<Message, TaskFinished>) {
          lag_watcher_->on_finished(each.task);
        } else if constexpr (std::same_as<Message, ErrandDone>) {
          each.continuation();
        }
      },
      message);
  step();
}

void CoordinatorActor::on_exception(const std::exception_ptr& error) {
  if (supervisor_) {
    fail(error);
    return alarm_at(steady_now() + tick_interval);
  }
  try {
    std::rethrow_exception(error);
  } catch (const SetupInterrupted&) {
    lifecycle_.set(State::stopping);
  } catch (...) {
    error_ = error;
  }
  finish();
}

void CoordinatorActor::start() {
  const Config& config = runtime_.config;
  lifecycle_.set(State::rebalancing);
  runtime_.directory = std::make_unique<StateDirectory>(config.state_dir / config.application_id);
  runtime_.clients = std::make_unique<Clients>(config);
  if (!config.endpoint.empty() && !runtime_.forwarder.load()) {
    config.log.warning(
        "application.server is set, but this program does not call weir::serve_http");
  }
  partitioning_ = set_up_topics(runtime_);
  std::size_t inputs = 0;
  std::size_t changelogs = runtime_.blueprint.global_stores().size();
  for (std::size_t index = 0; const Subtopology& part : runtime_.blueprint.subtopologies()) {
    const auto tasks = static_cast<std::size_t>(partitioning_.tasks[index++]);
    inputs += tasks * part.sources.size();
    changelogs += tasks * (part.stores.size() + part.global_stores.size());
  }
  runtime_.clients->open_consumers(inputs, changelogs);
  if (runtime_.until == Until::end_of_input) runtime_.input_ends = capture_input_ends(runtime_);

  errands_ = std::make_unique<Errands>(runtime_, actors_, self());
  supervisor_ = std::make_unique<Supervisor>(
      runtime_, actors_, self(),
      Supervisor::Events{[this](const std::exception_ptr& error) { return should_restart(error); },
                         [this](const std::exception_ptr& error) { fail(error); },
                         [this](std::int64_t incarnation) {
                           if (cluster_) cluster_->member().on_ready(incarnation);
                         },
                         [this](const std::string& why) {
                           if (cluster_) cluster_->member().renew(why);
                         }});
  lag_watcher_ = std::make_unique<LagWatcher>(runtime_, *supervisor_, *errands_);
  cluster_ = std::make_unique<ClusterLink>(
      runtime_, *supervisor_, *errands_, partitioning_,
      [address = self()] { address.send(Wake{}); },
      [this](const std::string& reason) {
        fail(error_saying("another process has stopped the application: " + reason));
      });
  review_pace_.rest(config.metadata_age);
}

void CoordinatorActor::step() {
  if (steady_now() >= next_tick_) {
    const bool is_calm = phase_ == Phase::working && steady_now() - last_unsettled_ > calm_after;
    next_tick_ = steady_now() + (is_calm ? calm_tick_interval : tick_interval);
    supervisor_->tick();
    if (phase_ == Phase::working) keep_house();
  }
  try {
    if (cluster_) cluster_->step();
  } catch (...) {
    // Stopping must go on even if every step fails.
    fail(std::current_exception());
  }
  if (phase_ == Phase::working) {
    const bool is_running = cluster_->member().is_placed() && runtime_.roster.placement().plan &&
                            supervisor_->is_all_running();
    if (!is_running) last_unsettled_ = steady_now();
    lifecycle_.set(is_running ? State::running : State::rebalancing);
    alarm_at(lag_watcher_->step(is_running));
    if (lag_watcher_->has_reached_end()) enter(Phase::closing);
  }
  alarm_at(next_tick_);
  if (phase_ != Phase::working) advance_stop();
}

void CoordinatorActor::keep_house() {
  const Config& config = runtime_.config;
  if (const auto task = supervisor_->wedged(config.task_timeout)) {
    const std::exception_ptr error =
        error_saying(fmt::format("a processor of task {} has not returned for {} (task.timeout.ms)",
                                 task->name(), format_duration(config.task_timeout)));
    // Its thread cannot be had back, so it cannot be restarted either.
    if (should_restart(error)) fail(error);
    return;
  }
  if (config.handlers.on_metrics && metrics_pace_.try_begin()) {
    errands_->run(
        [metrics = runtime_.metrics(lifecycle_.state())](Runtime& runtime) {
          runtime.config.handlers.on_metrics(metrics);
          return Unit{};
        },
        [this](const auto& /*done*/) { metrics_pace_.rest(runtime_.config.metrics_interval); });
  }
  if (!runtime_.purge_list.empty() && purge_pace_.try_begin()) purge();
  if (cluster_->is_behind_on_topics()) review_pace_.hurry();
  if (review_pace_.try_begin()) {
    errands_->run(review_topics, [this](const std::optional<PartitionCounts>& inputs) {
      review_pace_.rest(runtime_.config.metadata_age);
      if (inputs) adopt_growth(*inputs);
    });
  }
}

void CoordinatorActor::purge() {
  using Failures = std::map<TopicPartition, kafka::KafkaError>;
  errands_->run(
      [](Runtime& runtime) {
        const kafka::Offsets offsets = runtime.purge_list.take();
        try {
          return kafka::delete_records(*runtime.clients->admin(), offsets, 5s);
        } catch (const kafka::KafkaError& error) {
          Failures failures;
          for (const auto& [place, offset] : offsets) failures.emplace(place, error);
          return failures;
        }
      },
      [this](const std::optional<Failures>& failures) {
        purge_pace_.rest(runtime_.config.purge_interval);
        // Only space is at stake, so this stops nothing.
        for (const auto& [place, error] : failures.value_or(Failures{})) {
          runtime_.purge_list.put_back(place);
          runtime_.meter.add(metric::purge_failures, {{"topic", place.topic}}, 1);
          if (!purge_warning_.allows(system_now())) continue;
          runtime_.config.log.warning("{} grows until it can be trimmed: {}", place.topic,
                                      error.what());
        }
      });
}

void CoordinatorActor::adopt_growth(const PartitionCounts& inputs) {
  const Blueprint& blueprint = runtime_.blueprint;
  Partitioning grown;
  try {
    grown = grow(blueprint, partitioning_, inputs);
  } catch (const Error& error) {
    cluster_->halt_application(error.what());
    throw;
  }
  if (grown.topics == partitioning_.topics) return;
  runtime_.topics.set_partitions(grown.topics);
  for (std::int32_t index = 0; const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      const std::string& topic = blueprint.topic(source);
      const std::int32_t before = partitioning_.topics.at(topic);
      if (grown.topics.at(topic) == before) continue;
      runtime_.config.log.info("{} has grown from {} to {} partitions", topic, before,
                               grown.topics.at(topic));
      // Tasks that run already may have gained an input.
      if (part.sources.size() > 1) supervisor_->restart(index);
    }
    ++index;
  }
  partitioning_ = std::move(grown);
  cluster_->set_partitioning(partitioning_);
}

bool CoordinatorActor::should_restart(const std::exception_ptr& error) {
  const Config& config = runtime_.config;
  TaskFailureAction action = config.task_failure;
  try {
    try {
      std::rethrow_exception(error);
    } catch (const Superseded&) {
      action = TaskFailureAction::restart_task;
    } catch (const std::exception& failure) {
      if (config.handlers.on_task_failure) action = config.handlers.on_task_failure(failure);
    }
  } catch (...) {
    config.log.error("on_task_failure failed: {}", message_of(std::current_exception()));
    action = TaskFailureAction::stop_process;
  }
  if (action == TaskFailureAction::restart_task) return true;
  if (action == TaskFailureAction::stop_application && cluster_)
    cluster_->halt_application(message_of(error));
  fail(error);
  return false;
}

void CoordinatorActor::fail(const std::exception_ptr& error) {
  if (!error_) error_ = error;
  enter(Phase::closing);
}

void CoordinatorActor::enter(Phase phase) {
  if (phase <= phase_) return;
  phase_ = phase;
  lifecycle_.set(State::stopping);
  if (cluster_) cluster_->member().set_presence(cluster::Presence::leaving);
  const Config& config = runtime_.config;
  // A rebalance can refuse the last commit for a session timeout.
  const Duration patience = phase == Phase::handing_over ? config.handover_timeout
                            : phase == Phase::closing    ? config.session_timeout + 5s
                                                         : 5s;
  deadline_ = steady_now() + patience;
  // The supervisor may be the caller, so it is told in a step of its own.
  self().send(Wake{});
}

void CoordinatorActor::advance_stop() {
  const auto is_late = [&] { return steady_now() >= deadline_; };
  if (phase_ == Phase::handing_over && (is_late() || cluster_->member().has_handed_over())) {
    enter(Phase::closing);
  }
  if (phase_ == Phase::closing) supervisor_->close();
  const bool is_hopeless = supervisor_->holds_only_wedged(runtime_.config.task_timeout);
  if (phase_ == Phase::closing && (is_late() || is_hopeless) && !supervisor_->is_closed()) {
    fail(
        error_saying("could not commit in time while stopping; the next start goes on from the "
                     "last commit"));
    enter(Phase::abandoning);
    supervisor_->abandon();
    if (is_hopeless) deadline_ = steady_now() + 1s;
  }
  if (supervisor_->is_closed() || (phase_ == Phase::abandoning && is_late())) finish();
}

void CoordinatorActor::finish() {
  const bool is_stuck = supervisor_ && !supervisor_->is_closed();
  runtime_.has_stopped = true;
  if (cluster_) cluster_->leave(!is_stuck && supervisor_->is_clean());
  cluster_.reset();
  lag_watcher_.reset();
  supervisor_.reset();
  runtime_.roster.clear();
  if (!is_stuck) runtime_.directory.reset();
  lifecycle_.finish(error_, is_stuck);
  end();
}

}  // namespace weir::detail

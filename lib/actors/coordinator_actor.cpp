#include "actors/coordinator_actor.hpp"

#include "base/text.hpp"
#include "topics/compaction.hpp"
#include "topics/start_survey.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_interval = 100ms;
/// Ticks are much of an idle process's cost, so they slow down once it has been running awhile.
constexpr auto calm_after = 2s;
Duration calm_tick_interval(const cluster::Supervisor& supervisor) {
  return std::clamp<Duration>(Duration{supervisor.active().size()}, 250ms, 1s);
}

/// How long a process that is stopping waits while Kafka takes nothing and no actor ends.
Duration closing_patience(const Config& config) { return config.session_timeout + 5s; }

std::exception_ptr error_saying(const std::string& message) {
  return std::make_exception_ptr(Error{message});
}

}  // namespace

void CoordinatorActor::handle(CoordinatorMessage& message) {
  std::visit([&](auto& each) { this->receive(each); }, message);
  // A step looks at every task, so with thousands of those it must not follow each one's message.
  const Instant began = steady_now();
  if (began < next_step_) return alarm_at(next_step_);
  step();
  if (const auto took = steady_now() - began; took > 300us)
    next_step_ = steady_now() + std::min<Instant::duration>(4 * took, 20ms);
}

void CoordinatorActor::on_exception(const std::exception_ptr& error) {
  if (children_) {
    fail(error);
    return alarm_at(steady_now() + tick_interval);
  }
  try {
    std::rethrow_exception(error);
  } catch (const SetupInterrupted&) {
    process_.set_state(State::stopping);
  } catch (...) {
    error_ = error;
  }
  finish();
}

void CoordinatorActor::receive(Start /*message*/) {
  process_.set_state(State::rebalancing);
  partitioning_ = process_.start_up();
  services_.meter.add(metric::failures, {}, 0);
  calls_.emplace(actors_.calls_for(self(), config_.log));
  cluster::Supervisor& supervisor = children_.emplace(services_, actors_, self()).supervisor();
  const auto tell = [this](TaskId task, const auto& news) {
    std::visit([&](const auto& each) { children_->tell(task, each); }, news);
  };
  const auto wake = [address = self()] { address.send(Wake{}); };
  const Blueprint& blueprint = services_.blueprint;
  broker::Clients& clients = *services_.clients;
  manifest_follower_.emplace(services_.manifest, clients, wake);
  last_reader_.emplace(blueprint, clients);
  purger_.emplace(config_, clients.admin(), services_.purge_list, services_.meter);
  coordination_.emplace(config_, blueprint, clients, *calls_, partitioning_,
                        Coordination::Process{supervisor, services_.purge_list,
                                              services_.stop.has_stopped, services_.directory->id(),
                                              [this] { return children_->copies(); }, wake});
  lag_watcher_.emplace(config_, blueprint, clients, services_.catalog, services_.goal, supervisor,
                       *coordination_, *calls_,
                       LagWatcher::Tasks{tell, [this] { return children_->stream_times(); },
                                         [this] { return children_->await_news(); },
                                         [this](TaskId task, TaskProgress& progress) {
                                           children_->fill_in(task, progress);
                                         }});
  review_pace_.rest_until(steady_now() + config_.metadata_age);
}

template <class Ended>
void CoordinatorActor::on_ended(const Ended& ended) {
  children_->receive(ended);
  last_end_ = steady_now();
  if (!ended.error) return;
  const LogScope scope{ended.task};
  if (is_rerun(ended.error)) return config_.log.info("{}", message_of(ended.error));
  services_.meter.add(metric::failures, {}, 1);
  if (!should_restart(ended.error)) return;
  const auto warn = [&] {
    config_.log.warning("task {} failed and will be restarted: {}", ended.task.name(),
                        message_of(ended.error));
  };
  try {
    std::rethrow_exception(ended.error);
  } catch (const RecordError& error) {
    const LogScope of_record{error.failure()};
    warn();
  } catch (...) {
    warn();
  }
}

void CoordinatorActor::receive(const TaskStopped& stopped) {
  on_ended(stopped);
  if (stopped.unread.empty() || config_.skip_lost_input || !calls_) return;
  calls_->run(
      [&admin = services_.clients->admin(), unread = stopped.unread] {
        for (const auto& each : unread) {
          const broker::TopicIds ids = broker::retrying(broker::connect_timeout, [&] {
            return admin.topic_ids({each.first}, broker::call_timeout);
          });
          if (!ids.empty() && !differ(ids.at(each.first), each.second)) continue;
          throw Error{fmt::format(
              "the topic '{}' was deleted with records that had not been processed. To go on after "
              "such a loss, set lost.input.action=skip",
              each.first)};
        }
        return Unit{};
      },
      [](const auto& /*done*/) {});
}

void CoordinatorActor::receive(const GlobalsClosed& closed) {
  children_->supervisor().on_globals_closed();
  if (closed.error) fail(closed.error);
}

void CoordinatorActor::receive(WriterReady /*message*/) {
  cluster::Supervisor& supervisor = children_->supervisor();
  if (supervisor.on_writer_ready() && coordination_)
    coordination_->member().on_ready(supervisor.incarnation());
}

void CoordinatorActor::receive(const WriterClosed& closed) {
  cluster::Supervisor& supervisor = children_->supervisor();
  if (!supervisor.on_writer_closed(closed.is_permanent, steady_now())) return;
  if ((closed.is_permanent || supervisor.is_closing()) && !should_restart(closed.error)) return;
  if (coordination_) coordination_->member().renew(message_of(closed.error));
}

void CoordinatorActor::step() {
  if (steady_now() >= next_tick_) {
    const bool is_calm = phase_ == Phase::working && steady_now() - last_unsettled_ > calm_after;
    next_tick_ =
        steady_now() + (is_calm ? calm_tick_interval(children_->supervisor()) : tick_interval);
    watch_threads();
    if (phase_ == Phase::working) run_periodic_calls();
  }
  Instant next_status = Instant::max();
  try {
    if (coordination_) next_status = coordination_->step();
    if (manifest_follower_) manifest_follower_->step(*calls_);
  } catch (...) {
    // Stopping must go on even if every step fails.
    fail(std::current_exception());
  }
  if (coordination_) {
    share_placement();
    if (const auto& reason = coordination_->halt_reason())
      fail(error_saying("another process has stopped the application: " + *reason));
  }
  children_->step();
  if (phase_ == Phase::working) {
    const bool is_running = coordination_->member().is_placed() && coordination_->member().plan() &&
                            children_->supervisor().is_all_running() && are_repartitions_emptied();
    if (!is_running) last_unsettled_ = steady_now();
    process_.set_state(is_running ? State::running : State::rebalancing);
    alarm_at(lag_watcher_->step(is_running));
    if (lag_watcher_->has_reached_end()) enter(Phase::closing);
  } else if (phase_ == Phase::handing_over) {
    alarm_at(lag_watcher_->step(false));
  }
  alarm_at(std::min(next_tick_, next_status));
  if (phase_ != Phase::working) advance_stop();
}

/// The leases last, since they vouch for the plan.
void CoordinatorActor::share_placement() {
  const cluster::Member& member = coordination_->member();
  const cluster::SharedPlan plan = member.plan();
  const auto before = services_.locator.placement.get();
  const std::uint64_t revision = member.log().revision();
  if (std::exchange(routed_revision_, revision) != revision || before.plan != plan ||
      before.own != member.incarnation()) {
    const bool is_needed =
        plan && std::ranges::any_of(services_.blueprint.stores(),
                                    [](const StoreSpec& store) { return store.options.queryable; });
    services_.locator.placement.set({plan, member.incarnation()});
    services_.locator.routes.set(
        is_needed ? std::make_shared<const cluster::Routes>(plan, member.shape().hash,
                                                            member.incarnation(), member.log())
                  : nullptr);
  }
  services_.leases.member_until = member.lease().member_until();
  services_.leases.owner_until = member.lease().owner_until();
  services_.leases.commits_from = member.commits_paused_until();
}

/// Another build's processes may have been killed before they could.
bool CoordinatorActor::are_repartitions_emptied() {
  std::set<std::string>& awaited = services_.awaited_repartitions;
  if (awaited.empty() || !coordination_ || !coordination_->member().plan()->versions.empty())
    return true;
  if (!repartition_pace_.try_begin(steady_now())) return false;
  calls_->run([&clients = *services_.clients,
               topic = *awaited.begin()] { return has_unread_records(clients, topic); },
              [this, &awaited](std::optional<bool> has_unread) {
                repartition_pace_.rest_until(steady_now() + 50ms);
                if (!has_unread) return;
                if (*has_unread) throw Error{unread_repartition(config_, *awaited.begin())};
                awaited.erase(awaited.begin());
              });
  return false;
}

void CoordinatorActor::watch_threads() {
  constexpr Duration long_call = 3s;
  std::string text;
  if (const auto blocked = children_->blocked(long_call); std::ssize(blocked) >= config_.threads) {
    text = fmt::format(
        "no task can run: for over {}, processors of tasks {} have held every thread "
        "(num.stream.threads={})",
        format_duration(long_call), cluster::names_of(blocked), config_.threads);
    if (blockage_warning_.allows(system_now())) config_.log.warning("{}", text);
  }
  services_.locator.blockage.set(std::move(text));
  const cluster::TaskSet stuck = children_->blocked(config_.task_timeout);
  if (phase_ != Phase::working || stuck.empty()) return;
  const std::exception_ptr error =
      error_saying(fmt::format("a processor of task {} has not returned for {} (task.timeout.ms)",
                               stuck.begin()->name(), format_duration(config_.task_timeout)));
  // Its thread cannot be had back, so it cannot be restarted either.
  if (should_restart(error)) fail(error);
}

void CoordinatorActor::run_periodic_calls() {
  const Instant now = steady_now();
  if (config_.handlers.on_metrics && metrics_pace_.try_begin(now)) {
    calls_->run(
        [&config = config_, metrics = process_.metrics()] {
          config.handlers.on_metrics(metrics);
          return Unit{};
        },
        [this](const auto& /*done*/) {
          metrics_pace_.rest_until(steady_now() + config_.metrics_interval);
        });
  }
  if (services_.catalog.can_trim) purger_->step(*calls_);
  const bool doubts_matches =
      services_.blueprint.has_patterns() && services_.catalog.matches.take_doubt();
  if (doubts_matches || coordination_->is_behind_on_topics()) review_pace_.hurry(now + 100ms);
  if (!review_pace_.try_begin(now)) return;
  calls_->run([&topics = *services_.topics] { return topics.review(); },
              [this](const std::optional<TopicAdmin::Review>& review) {
                review_pace_.rest_until(steady_now() + config_.metadata_age);
                if (review) on_topics_reviewed(*review);
              });
}

void CoordinatorActor::on_topics_reviewed(TopicAdmin::Review review) {
  // An idle task makes no commit, at which its inputs would be checked.
  if (!input_ids_ || *input_ids_ != review.input_ids) {
    input_ids_ = std::make_shared<const broker::TopicIds>(std::move(review.input_ids));
    ++services_.input_doubts;
    children_->tell_all(InputIds{input_ids_});
  }
  // A run to the end reads what was there at its start.
  if (services_.goal.until != Until::stopped)
    std::erase_if(review.all, [&](const auto& each) {
      return !services_.catalog.matches.contains(each.first);
    });
  Partitioning grown;
  Matches matches;
  try {
    matches = find_matches(services_.blueprint, config_, review.all);
    review.inputs.merge(counts_of_patterns(services_.blueprint, matches));
    grown = grow(services_.blueprint, partitioning_, review.inputs);
  } catch (const Error& error) {
    coordination_->halt_application(error.what());
    throw;
  }
  for (const std::int32_t part :
       services_.topics->adopt_changes(partitioning_, grown, std::move(matches)))
    children_->supervisor().restart(part);
  if (grown.topics == partitioning_.topics) return;
  partitioning_ = std::move(grown);
  coordination_->set_partitioning(partitioning_);
}

bool CoordinatorActor::should_restart(const std::exception_ptr& error) {
  const TaskFailureAction action = children_->supervisor().is_closing()
                                       ? TaskFailureAction::stop_process
                                       : cluster::choose_failure_action(config_, error);
  if (action == TaskFailureAction::restart_task) return true;
  if (action == TaskFailureAction::stop_application && coordination_)
    coordination_->halt_application(message_of(error));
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
  process_.set_state(State::stopping);
  if (coordination_) coordination_->member().set_presence(cluster::Presence::leaving);
  if (phase >= Phase::closing) children_->supervisor().close();
  if (phase == Phase::abandoning) children_->supervisor().drop_uncommitted_work();
  const Duration patience = phase == Phase::handing_over ? config_.handover_timeout
                            : phase == Phase::closing    ? closing_patience(config_)
                                                         : 5s;
  deadline_ = steady_now() + patience;
  self().send(Wake{});
}

bool CoordinatorActor::has_handed_over(bool is_late) {
  const cluster::Member& member = coordination_->member();
  const cluster::TaskSet retiring = member.retiring_tasks();
  if (member.has_handed_over() && last_reader_->has_emptied(retiring, *calls_)) return true;
  if (is_late && !retiring.empty()) {
    config_.log.warning(
        "tasks {}, which no other version has, may leave records unread; --check lists them",
        cluster::names_of(retiring));
  }
  return is_late;
}

void CoordinatorActor::advance_stop() {
  const cluster::Supervisor& supervisor = children_->supervisor();
  if (phase_ == Phase::closing) {
    const Instant last_progress = std::max(last_end_, children_->last_write());
    deadline_ = std::max(deadline_, last_progress + closing_patience(config_));
  }
  const auto is_late = [&] { return steady_now() >= deadline_; };
  if (phase_ == Phase::handing_over && has_handed_over(is_late())) enter(Phase::closing);
  const cluster::TaskSet stuck = children_->blocked(config_.task_timeout);
  const bool is_hopeless = !stuck.empty() && stuck == supervisor.held();
  if (phase_ == Phase::closing && (is_late() || is_hopeless) && !supervisor.is_closed()) {
    fail(
        error_saying("could not commit in time while stopping; the next start goes on from the "
                     "last commit"));
    enter(Phase::abandoning);
    if (is_hopeless) deadline_ = steady_now() + 1s;
  }
  if (supervisor.is_closed() || (phase_ == Phase::abandoning && is_late())) finish();
}

void CoordinatorActor::finish() {
  const bool is_stuck = children_ && !children_->supervisor().is_closed();
  services_.stop.has_stopped = true;
  if (coordination_) coordination_->leave(!is_stuck && children_->supervisor().is_clean());
  if (coordination_) {
    try {
      fit_compaction_lags(config_, services_.blueprint, *services_.clients, services_.catalog,
                          true);
    } catch (const broker::KafkaError& error) {
      config_.log.warning("compaction may reach the history of versioned stores in eight days: {}",
                          error.what());
    }
  }
  lag_watcher_.reset();
  coordination_.reset();
  manifest_follower_.reset();
  children_.reset();
  services_.locator.placement.set({});
  services_.locator.routes.set({});
  services_.locator.changelog_actors.set({});
  if (!is_stuck) services_.directory.reset();
  process_.finish(error_, is_stuck);
  end();
}

}  // namespace weir::detail

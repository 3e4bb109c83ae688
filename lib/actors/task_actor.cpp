#include "actors/task_actor.hpp"

#include <algorithm>

#include "broker/on_damage.hpp"
#include "broker/repartition_consumer.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// How long a task keeps its thread while others wait.
constexpr auto slice = 4ms;
constexpr std::size_t largest_chunk = 512;
/// With less than this, a task would commit for every few records.
constexpr std::size_t least_seal_bytes = 64U << 10U;

}  // namespace

void TaskActor::handle(TaskMessage& message) {
  const LogScope scope{id_};
  peers_.gauge->busy_since = steady_now();
  if (error_) {
    if (std::holds_alternative<CommitDone>(message) || std::holds_alternative<Abandon>(message))
      stop();
  } else if (!runner_ && start_.checkpoint.inputs.empty()) {
    // No topic of its pattern has this partition just now.
    if (std::holds_alternative<Close>(message) || std::holds_alternative<Abandon>(message)) stop();
  } else {
    std::visit([&](auto& each) { receive(each); }, message);
    if (runner_) work();
  }
  peers_.gauge->busy_since = Instant::max();
  peers_.gauge->marker.set(NodeMarker::none);
}

void TaskActor::on_exception(const std::exception_ptr& error) {
  error_ = error;
  if (runner_ && is_rerun(error)) care_.on_rerun(runner_->task().progress(), system_now());
  if (runner_) runner_->task().stores().release();
  peers_.gauge->busy_since = Instant::max();
  // The task is held until its last commit has resolved.
  if (!runner_ || !runner_->is_committing()) stop();
}

void TaskActor::receive(Start /*message*/) {
  const Config& config = services_.config;
  TaskEnvironment environment{
      services_.blueprint, config, system_now,
      [this](const std::string& topic) { return services_.topics->output_partitions(topic); }};
  environment.limits_of = [this](const auto& topic) { return services_.catalog.limits(topic); };
  environment.wake = [address = self()] { address.send(Wake{}); };
  environment.is_early = [this](const std::string& topic) {
    return services_.config.has_early_output() && !services_.blueprint.is_input(topic);
  };
  environment.census = &services_.census;
  environment.packs_repartitions = true;
  environment.marker = &peers_.gauge->marker;
  // Under the others, output would repeat or input would be lost.
  if (config.guarantee == Guarantee::exactly_once) environment.care = &care_;
  const RunGoal& goal = services_.goal;
  runner_.emplace(environment, std::move(start_),
                  CommitSchedule{{config.commit_interval,
                                  goal.goes_by_commits(config)
                                      ? std::nullopt
                                      : std::optional{std::max<Duration>(config.metadata_age, 1s)},
                                  goal.until != Until::stopped, config.backlog_commit_interval},
                                 steady_now()});
  for (InputQueue& queue : runner_->task().inputs()) {
    const TopicPartition place{queue.topic(), id_.partition};
    const auto open = [&](std::int64_t offset) {
      broker::Consumer& records = services_.clients->inputs();
      broker::RepartitionConsumer rows{
          records,
          {queue.source().codecs.value->compact_form(),
           repeats_at(services_.blueprint, queue.node()) == Repeats::are_counted},
          config.log};
      return (queue.source().is_repartition ? rows : records)
          .read(place, offset, environment.wake, broker::on_damaged_input(config));
    };
    runner_->add_feed(
        {queue, open, goal.end_of(place), config.guarantee == Guarantee::at_most_once});
  }
}

void TaskActor::receive(CommitDone& done) {
  runner_->on_committed(std::move(done.checkpoint));
  latency_.on_committed(steady_now());
  share_last_commit();
}

/// The writer checks the inputs of each commit, and knows what to do if one has changed.
void TaskActor::receive(const InputIds& found) {
  for (const auto& [topic, position] : first_positions_) {
    if (!found.ids->contains(topic) || differ(found.ids->at(topic), position.topic_id))
      runner_->demand_seal();
  }
}

void TaskActor::share_last_commit() {
  const Checkpoint& commit = runner_->last_commit();
  const auto [lock, news] = peers_.gauge->news.lock();
  news.times = commit.times;
  for (const auto& [topic, position] : commit.inputs) news.inputs[topic].offset = position.offset;
}

void TaskActor::work() {
  const WriterControl& writer = *peers_.writer_control;
  limits_.seal_bytes = std::max(
      writer.sizer.most_bytes() / std::max<std::size_t>(writer.running_tasks, 1), least_seal_bytes);
  runner_->set_limits(limits_);
  runner_->set_paused(services_.is_paused);
  Instant now = steady_now();
  TaskGauge& gauge = *peers_.gauge;
  runner_->task().count_keys_in(now < gauge.counts_keys_until.load() ? &gauge.hot_keys : nullptr);
  // Its first commit is of where it starts, and comes before any work.
  if (!has_committed_) carry_out(runner_->take_effects(now));
  share_backlog(now);
  std::optional<std::size_t> count = 0;
  for (const Instant slice_end = now + slice; count && now < slice_end;) {
    count = runner_->work(chunk_, system_now(), now);
    const Instant before = std::exchange(now, steady_now());
    latency_.on_taken(count.value_or(0), before);
    if (count == chunk_) chunk_ = std::min(2 * chunk_, largest_chunk);
    if (now - before > slice) chunk_ = std::max<std::size_t>(chunk_ / 8, 1);
    if (!carry_out(runner_->take_effects(now))) return stop();
  }
  Task& task = runner_->task();
  task.stores().release();
  services_.tally.add(task.take_totals());
  gauge.stream_time = task.stream_time();
  for (const InputQueue& input : task.inputs())
    gauge.news->inputs[input.topic()].reached = input.watermark().time();
  const bool awaits_news = runner_->awaits_news();
  if (!gauge.awaits_news.exchange(awaits_news) && awaits_news) peers_.coordinator.send(Wake{});
  if (count && !std::exchange(is_continuing_, true)) self().send(Continue{});
  report(now);
  set_alarm(now);
}

/// The tasks downstream keep up with it, so their own lag does not show that they are in a replay.
void TaskActor::share_backlog(Instant now) {
  if (runner_->is_far_behind())
    services_.backlogs_until[static_cast<std::size_t>(id_.subtopology)] = now + 500ms;
  Instant until;
  for (const std::size_t part : services_.blueprint.subtopology(id_.subtopology).upstream) {
    if (std::cmp_not_equal(part, id_.subtopology))
      until = std::max(until, services_.backlogs_until[part].load());
  }
  runner_->set_upstream_far_behind(until > now);
  if (until > now) alarm_at(until);
}

bool TaskActor::carry_out(TaskRunner::Effects effects) {
  if (!effects.early_output.empty())
    peers_.writer.send(Produce{self(), std::move(effects.early_output)});
  if (effects.commit) {
    if (effects.commit->seal.number > 0) latency_.on_sealed();
    if (!std::exchange(has_committed_, true))
      services_.manifest.add_news_to(*effects.commit, system_now());
    peers_.writer.send(Commit{std::move(*effects.commit), {generation_, self(), peers_.changelog}});
  }
  if (effects.has_noted_times) share_last_commit();
  if (effects.finished_tier) peers_.coordinator.send(TaskFinished{id_, *effects.finished_tier});
  return !effects.has_stopped;
}

void TaskActor::report(Instant now) {
  if (now < next_report_) return alarm_at(next_report_);
  next_report_ = now + 250ms;
  // Lag grows unannounced while the task leaves records waiting, and so does a timer's delay.
  bool may_change = runner_->task().report(services_.meter, this);
  services_.meter.add(metric::input_to_commit, {}, latency_.histogram());
  for (const InputFeed& feed : runner_->feeds()) {
    if (const auto lag = feed.lag()) {
      services_.meter.set(metric::lag, {{"task", id_.name()}, {"topic", feed.queue().topic()}},
                          static_cast<double>(*lag), this);
      may_change = may_change || *lag > 0;
    } else {
      next_report_ = now;
      may_change = true;
    }
  }
  if (may_change) alarm_at(now + 2s);
}

void TaskActor::set_alarm(Instant now) {
  alarm_at(runner_->next_commit(now));
  const Timestamp wake = runner_->next_work();
  // Not too far ahead, since the wall clock can be set.
  if (wake != Timestamp::max())
    alarm_at(steady_now() + std::clamp<Duration>(wake - system_now(), 0ms, 10s));
}

void TaskActor::stop() {
  TaskStopped stopped{id_, nullptr};
  try {
    if (runner_) {
      runner_->close();
      for (const InputFeed& feed : runner_->feeds()) {
        const InputQueue& input = feed.queue();
        if (feed.has_left_records() && input.source().pattern)
          stopped.unread[input.topic()] = first_positions_.at(input.topic()).topic_id;
      }
      services_.tally.add(runner_->task().take_totals());
      runner_->task().report(services_.meter, this);
      services_.meter.add(metric::input_to_commit, {}, latency_.histogram());
      runner_->task().close();
    }
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  runner_.reset();
  services_.meter.forget(this);
  stopped.error = error_;
  peers_.coordinator.send(std::move(stopped));
  end();
}

}  // namespace weir::detail

#include "actors/task_actor.hpp"

#include <algorithm>

#include "base/task_errors.hpp"
#include "base/text.hpp"
#include "topics/topic_setup.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// How long a task keeps its thread while others wait.
constexpr auto slice = 4ms;
constexpr std::size_t largest_chunk = 512;
constexpr std::size_t shipment_bytes = 256U << 10U;

}  // namespace

void TaskActor::handle(TaskMessage& message) {
  peers_.gauge->busy_since = steady_now();
  if (start_.positions.empty() && !commits_) {
    // No topic of its pattern has this partition just now.
    if (std::holds_alternative<Close>(message) || std::holds_alternative<Abandon>(message)) stop();
  } else if (!error_) {
    std::visit([&](auto& each) { receive(each); }, message);
    if (task_) work();
  } else if (std::holds_alternative<CommitDone>(message) ||
             std::holds_alternative<Abandon>(message)) {
    stop();
  }
  peers_.gauge->busy_since = Instant::max();
}

void TaskActor::on_exception(const std::exception_ptr& error) {
  error_ = error;
  if (task_) task_->stores().release();
  peers_.gauge->busy_since = Instant::max();
  // The task is held until its last commit has resolved.
  if (!schedule_.is_committing()) stop();
}

void TaskActor::receive(Start /*message*/) {
  commits_ = std::make_shared<TaskCommits>(TaskCommits{start_.task, start_.history});
  // A matched topic may be deleted at any moment, so even the first commit checks its offset.
  for (const auto& [topic, position] : start_.positions) {
    if (services_.blueprint.pattern_for(topic) && !position.metadata.numbers.empty())
      commits_->committed[topic] = position;
  }
  Connection& kafka = services_.kafka;
  TaskEnvironment environment{
      services_.blueprint,
      services_.config,
      system_now,
      [&](const std::string& topic) { return output_partitions(kafka, topic); },
      static_cast<std::int64_t>(start_.history.lineage),
      false,
      [&](const std::string& topic) { return kafka.topics.limits(topic); }};
  environment.wake = [address = self()] { address.send(Wake{}); };
  task_.emplace(environment, start_.task, std::exchange(start_.stores, {}), start_.positions);
  for (InputQueue& queue : task_->inputs())
    feeds_.emplace_back(kafka, queue, start_.task.partition, environment.wake);
  // The start positions are committed at once: they may have come from `auto.offset.reset`.
  sealed_positions_ = std::move(start_.positions);
  task_->seal_times(sealed_positions_);
  lead_ = Lead{std::ranges::any_of(task_->inputs(), [](const InputQueue& queue) {
    return queue.watermark().source().limits_lead;
  })};

  InputPositions sample{{"", {0, {no_time, task_->saved_numbers()}}}};
  CommittedTimes{sealed_positions_}.write_to(sample);
  start_.history.write_to(sample, false);
  // Metadata that the broker may refuse is tried before any record. And a processor may file things
  // elsewhere under the lineage, which a crash before the commit would replace.
  const bool may_be_too_large = encoded_size(sample.at("").metadata) > usual_metadata_limit;
  awaits_first_commit_ = may_be_too_large || start_.is_lineage_new;
  commit(may_be_too_large ? CommitSchedule::Action::seal : CommitSchedule::Action::claim);
}

void TaskActor::receive(CommitDone /*message*/) {
  schedule_.on_committed();
  awaits_first_commit_ = false;
  for (InputFeed& feed : feeds_) feed.on_claimed();
}

void TaskActor::receive(const InputReplaced& input) {
  throw Superseded{fmt::format("its input {} has been deleted and re-created", input.topic)};
}

void TaskActor::receive(const Durable& durable) {
  task_->stores().on_durable(durable.seal);
  schedule_.on_durable(durable.seal);
}

void TaskActor::receive(Close /*message*/) {
  is_closing_ = true;
  task_->prepare_to_stop();
  for (InputFeed& feed : feeds_) {
    feed.stop();
    feed.queue().set_finished();
  }
}

void TaskActor::receive(Finish finish) {
  // In a cycle it may be asked again, for what those very schedules have brought about.
  if (finish.stage >= finished_stages_) task_->fire_wall_schedules(finish.stage);
  finished_stages_ = std::max(finished_stages_, finish.stage + 1);
  const bool is_complete = services_.kafka.until == Until::end_of_complete_input;
  is_ending_input_ = is_complete && task_->ended_stages() <= finish.stage;
  finishing_stage_ = finish.stage;
}

void TaskActor::receive(const InputEnds& news) {
  const bool has_no_lag = std::ranges::all_of(task_->inputs(), [&](const InputQueue& queue) {
    const auto end = news.ends.find(queue.topic());
    return queue.empty() && end != news.ends.end() && queue.position() >= end->second;
  });
  if (has_no_lag && !is_closing_ && !services_.is_paused) task_->advance_idle(news.time);
}

void TaskActor::receive(const WatermarkNews& news) {
  if (is_closing_) return;
  task_->on_news(news);
  lead_.on_slowest(news.slowest);
  is_waited_for_ = news.is_waited_for;
}

void TaskActor::work() {
  task_->stores().set_limit(limits_.cache_bytes);
  task_->set_spill_limit(limits_.output_bytes + limits_.overflow_bytes);
  const bool ignores_watermarks = services_.kafka.ignores_watermarks;
  task_->ignore_watermarks(ignores_watermarks);
  if (ignores_watermarks || is_closing_) lead_.on_slowest(std::nullopt);
  end_input_if_due();
  const Instant slice_end = steady_now() + slice;
  Instant now = steady_now();
  bool has_more = !is_closing_ || has_claimed_input();
  while (has_more && now < slice_end) {
    task_->set_output_limit(limits_.output_bytes - std::min(limits_.output_bytes, shipped_bytes_));
    has_more = run_chunk();
    const auto took = steady_now() - now;
    now += took;
    chunk_ = took > slice ? std::max<std::size_t>(chunk_ / 8, 1) : chunk_;
    if (task_->output_bytes() > shipment_bytes) ship_output();
    commit_if_due(now);
  }
  end_input_if_due();
  ship_output();
  note_lost_inputs();
  commit_if_due(now);
  task_->stores().release();
  services_.tally.add(task_->take_totals());
  update_gauge();

  const bool is_settled = schedule_.is_idle() && !task_->needs_commit() && !task_->has_new_times();
  if (is_settled && finishing_stage_ && !task_->has_pending_work()) {
    peers_.coordinator.send(TaskFinished{start_.task, *finishing_stage_});
    finishing_stage_.reset();
  }
  if (is_settled && is_closing_ && !has_claimed_input()) return stop();
  if (has_more && !std::exchange(is_continuing_, true)) self().send(Continue{});
  report(now);
  set_alarm(now);
}

void TaskActor::end_input_if_due() {
  if (is_ending_input_) is_ending_input_ = !task_->end_input(finishing_stage_.value());
}

/// The commit records the loss. Starting afresh then does what the settings say about it.
void TaskActor::note_lost_inputs() {
  const std::size_t known = lost_inputs_.size();
  for (const InputFeed& feed : feeds_) {
    const std::string& topic = feed.queue().topic();
    if (const auto new_from = feed.lost_place()) lost_inputs_[topic] = *new_from;
    // A commit that was under way may have given its offset to a new topic of that name.
    if (services_.blueprint.has_patterns() &&
        services_.kafka.matches.was_deleted_since(topic, started_at_))
      lost_inputs_[topic] = 0;
  }
  if (lost_inputs_.size() == known) return;
  schedule_.demand_seal();
  if (!is_closing_) receive(Close{});
}

bool TaskActor::is_held_up() const {
  return task_->is_saturated() || awaits_first_commit_ || (services_.is_paused && !is_closing_);
}

bool TaskActor::run_chunk() {
  if (is_held_up()) return false;
  bool may_fetch_more = false;
  for (InputFeed& feed : feeds_) may_fetch_more = feed.refill() || may_fetch_more;
  const Timestamp wall = system_now();
  task_->punctuate(wall);
  if (lead_.must_yield()) return task_->has_callbacks();
  const auto empty_inputs = [&] {
    return std::ranges::count_if(task_->inputs(), &InputQueue::empty);
  };
  const auto empty_before = empty_inputs();
  const std::size_t count = task_->process(chunk_, wall);
  if (count == 0) {
    // Records that were dropped unprocessed may have emptied a queue.
    return may_fetch_more || empty_inputs() > empty_before || task_->has_callbacks();
  }
  if (count == chunk_) chunk_ = std::min(2 * chunk_, largest_chunk);
  schedule_.on_record(steady_now());
  lead_.on_records(count, task_->watermark());
  return true;
}

void TaskActor::update_gauge() {
  peers_.gauge->stream_time = task_->stream_time();
  const bool awaits_news = lead_.must_yield() || task_->awaits_news();
  if (!peers_.gauge->awaits_news.exchange(awaits_news) && awaits_news)
    peers_.coordinator.send(Wake{});
}

void TaskActor::ship_output() {
  // In a transaction, output goes with its seal: then no task can keep a transaction open.
  if (services_.config.exactly_once() || task_->output_bytes() == 0) return;
  shipped_bytes_ += task_->output_bytes();
  peers_.writer.send(Produce{start_.task, self(), task_->take_output()});
}

CommitSchedule::Task TaskActor::describe() {
  const bool is_output_full =
      services_.config.exactly_once() && task_->output_bytes() > limits_.output_bytes;
  const bool is_last = finishing_stage_ || (is_closing_ && !has_claimed_input());
  const bool has_read_backlog =
      is_waited_for_ && std::ranges::all_of(task_->inputs(), [](const InputQueue& queue) {
        return queue.empty() && queue.is_caught_up();
      });
  return {task_->needs_commit() || task_->is_commit_requested(),
          task_->is_commit_requested() || is_output_full || is_last || has_read_backlog ||
              lead_.wants_commit(),
          task_->stores().is_half_full(),
          std::ranges::any_of(feeds_, &InputFeed::wants_claim),
          is_closing_,
          task_->has_new_times()};
}

void TaskActor::commit_if_due(Instant now) {
  const CommitSchedule::Action action = schedule_.next(describe(), now);
  if (action != CommitSchedule::Action::none) commit(action);
}

void TaskActor::commit(CommitSchedule::Action action) {
  const bool is_claim = action == CommitSchedule::Action::claim;
  Seal seal = is_claim ? Seal{0, {}, {}, sealed_positions_} : task_->seal();
  if (is_claim && !task_->needs_commit()) task_->seal_times(seal.positions);
  if (!is_claim) lead_.on_sealed();
  is_waited_for_ = is_waited_for_ && is_claim;
  for (InputFeed& feed : feeds_) {
    std::int64_t& offset = seal.positions.at(feed.queue().topic()).offset;
    offset = std::max(offset, is_claim ? feed.claim() : feed.claimed_offset());
  }
  task_->mark_claims(seal.positions);
  sealed_positions_ = seal.positions;
  schedule_.on_sent(action, seal.number, steady_now());
  peers_.writer.send(Commit{
      {commits_, std::move(seal), action == CommitSchedule::Action::seal_for_room, lost_inputs_},
      {start_.generation, self(), peers_.changelog}});
}

bool TaskActor::has_claimed_input() const {
  return std::ranges::any_of(feeds_, [](const InputFeed& feed) {
    return feed.queue().position() < feed.claimed_offset();
  });
}

void TaskActor::report(Instant now) {
  if (now < next_report_) return alarm_at(next_report_);
  next_report_ = now + 250ms;
  // Lag grows unannounced while the task is held up.
  alarm_at(now + 2s);
  task_->report(services_.meter, this);
  for (const InputFeed& feed : feeds_) {
    if (const auto lag = feed.lag()) {
      services_.meter.set(metric::lag,
                          {{"task", start_.task.name()}, {"topic", feed.queue().topic()}},
                          static_cast<double>(*lag), this);
    } else {
      next_report_ = now;
    }
  }
}

void TaskActor::set_alarm(Instant now) {
  alarm_at(schedule_.due(describe(), now));
  const Timestamp wake = task_->next_wake();
  if (wake == Timestamp::max() || is_closing_ || is_held_up()) return;
  // Not too far ahead, since the wall clock can be set.
  alarm_at(steady_now() + std::clamp<Duration>(wake - system_now(), 0ms, 10s));
}

void TaskActor::stop() {
  feeds_.clear();
  try {
    if (task_) {
      services_.tally.add(task_->take_totals());
      task_->report(services_.meter, this);
      task_->close();
    }
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  task_.reset();
  services_.meter.forget(this);
  peers_.coordinator.send(TaskStopped{start_.task, error_});
  end();
}

}  // namespace weir::detail

#include "actors/task_actor.hpp"

#include <algorithm>

#include "actors/topic_setup.hpp"
#include "base/superseded.hpp"
#include "base/text.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// How long a task keeps its thread while others wait.
constexpr auto slice = 4ms;
constexpr std::size_t largest_chunk = 512;
constexpr std::size_t shipment_bytes = 256U << 10U;
/// The broker expires offsets of topics that the group does not subscribe to.
constexpr auto longest_between_commits = 1h;
/// When running to the end, a task that has been quiet this long commits early.
constexpr auto quiet_before_early_commit = 50ms;

/// On a grid that all tasks share, so that one commit takes all their seals.
Instant next_on_grid(Instant now, Duration period) {
  const auto interval = std::max<Instant::duration>(period, 1ns);
  return now + interval - (now.time_since_epoch() % interval);
}

}  // namespace

TaskActor::TaskActor(Runtime& runtime, Restored start, Limits limits, Peers peers)
    : runtime_{runtime}, start_{std::move(start)}, limits_{limits}, peers_{std::move(peers)} {}

void TaskActor::handle(TaskMessage& message) {
  *peers_.busy_since = steady_now();
  if (!error_) {
    std::visit([this](auto& each) { receive(each); }, message);
    if (task_) work();
  } else if (std::holds_alternative<CommitDone>(message) ||
             std::holds_alternative<Abandon>(message)) {
    stop();
  }
  *peers_.busy_since = Instant::max();
}

void TaskActor::on_exception(const std::exception_ptr& error) {
  error_ = error;
  if (task_) task_->stores().release();
  *peers_.busy_since = Instant::max();
  // The task is held until its last commit has resolved.
  if (!is_committing_) stop();
}

void TaskActor::receive(Start /*message*/) {
  link_ = std::make_shared<TaskLink>(
      TaskLink{start_.task, start_.generation, self(), peers_.changelog, start_.history});
  task_.emplace(
      TaskEnvironment{runtime_.blueprint, runtime_.config, system_now,
                      [this](const std::string& topic) { return partition_count(topic); },
                      start_.history.lineage, false,
                      [this](const std::string& topic) { return runtime_.topics.limits(topic); }},
      start_.task, std::exchange(start_.stores, {}), start_.positions);
  for (InputQueue& queue : task_->inputs()) {
    feeds_.emplace_back(runtime_, queue, start_.task.partition,
                        [address = self()] { address.send(Wake{}); });
  }
  // The start positions are committed at once: they may have come from `auto.offset.reset`.
  sealed_positions_ = std::move(start_.positions);
  last_commit_ = steady_now();
  InputPositions sample{{"", {0, {no_time, task_->saved_numbers()}}}};
  start_.history.write_to(sample, false);
  // Metadata that the broker may refuse is tried before any record. And a processor may file things
  // elsewhere under the lineage, which a crash before the commit would replace.
  const bool may_be_too_large = encoded_size(sample.at("").metadata) > usual_metadata_limit;
  awaits_first_commit_ = may_be_too_large || start_.is_lineage_new;
  may_be_too_large ? seal(false) : claim();
}

void TaskActor::receive(CommitDone /*message*/) {
  is_committing_ = awaits_first_commit_ = false;
  for (InputFeed& feed : feeds_) feed.on_claimed();
}

void TaskActor::receive(const InputReplaced& input) {
  throw Superseded{fmt::format("its input {} has been deleted and re-created", input.topic)};
}

void TaskActor::receive(const Durable& durable) {
  task_->stores().on_durable(durable.seal);
  if (relief_ <= durable.seal) relief_.reset();
}

void TaskActor::receive(Release /*message*/) {
  is_releasing_ = true;
  for (InputFeed& feed : feeds_) {
    feed.stop();
    feed.queue().set_finished();
  }
}

void TaskActor::receive(Abandon /*message*/) { stop(); }

void TaskActor::receive(Finish /*message*/) {
  task_->fire_wall_schedules();
  is_finishing_ = true;
}

void TaskActor::receive(const InputEnds& news) {
  const bool has_no_lag = std::ranges::all_of(task_->inputs(), [&](const InputQueue& queue) {
    const auto end = news.ends.find(queue.topic());
    return queue.empty() && end != news.ends.end() && queue.position() >= end->second;
  });
  if (has_no_lag && !is_releasing_) task_->advance_idle(news.time);
}

void TaskActor::work() {
  task_->stores().set_limit(limits_.cache_bytes);
  const Instant slice_end = steady_now() + slice;
  Instant now = steady_now();
  bool has_more = !is_releasing_ || has_claimed_input();
  while (has_more && now < slice_end) {
    task_->set_output_limit(limits_.output_bytes - std::min(limits_.output_bytes, shipped_bytes_));
    has_more = run_chunk();
    const auto took = steady_now() - now;
    now += took;
    chunk_ = took > slice ? std::max<std::size_t>(chunk_ / 8, 1) : chunk_;
    if (task_->output_bytes() > shipment_bytes) ship_output();
    commit_if_due(now);
  }
  ship_output();
  note_lost_inputs();
  commit_if_due(now);
  task_->stores().release();
  runtime_.tally.add(task_->take_totals());

  const bool is_settled = !is_committing_ && !must_seal_ && !task_->needs_commit();
  if (is_settled && std::exchange(is_finishing_, false)) {
    peers_.coordinator.send(TaskFinished{start_.task});
  }
  if (is_settled && is_releasing_ && !has_claimed_input()) return stop();
  if (has_more && !std::exchange(is_continuing_, true)) self().send(Wake{});
  report(now);
  set_alarm(now);
}

/// The commit records the loss. Starting afresh then does what the settings say about it.
void TaskActor::note_lost_inputs() {
  for (const InputFeed& feed : feeds_) {
    if (const auto new_from = feed.lost_place()) lost_inputs_[feed.queue().topic()] = *new_from;
  }
  if (lost_inputs_.empty() || is_releasing_) return;
  must_seal_ = true;
  receive(Release{});
}

bool TaskActor::run_chunk() {
  if (task_->is_saturated() || awaits_first_commit_) return false;
  bool may_fetch_more = false;
  for (InputFeed& feed : feeds_) may_fetch_more = feed.refill() || may_fetch_more;
  const Timestamp wall = system_now();
  task_->punctuate(wall);
  const auto empty_inputs = [&] {
    return std::ranges::count_if(task_->inputs(), &InputQueue::empty);
  };
  const auto empty_before = empty_inputs();
  const std::size_t count = task_->process(chunk_, wall);
  if (count == 0) {
    // Records that were dropped unprocessed may have emptied a queue.
    return may_fetch_more || empty_inputs() > empty_before;
  }
  if (count == chunk_) chunk_ = std::min(2 * chunk_, largest_chunk);
  last_record_ = steady_now();
  return true;
}

void TaskActor::ship_output() {
  // In a transaction, output goes with its seal: then no task can keep a transaction open.
  if (runtime_.config.exactly_once() || task_->output_bytes() == 0) return;
  shipped_bytes_ += task_->output_bytes();
  peers_.writer.send(Produce{link_, task_->take_output()});
}

Instant TaskActor::commit_due(Instant now) {
  if (must_seal_) return now;
  if (!task_->needs_commit() && !task_->is_commit_requested()) {
    return last_commit_ + longest_between_commits;
  }
  const bool is_output_full =
      runtime_.config.exactly_once() && task_->output_bytes() > limits_.output_bytes;
  const bool is_last = is_finishing_ || (is_releasing_ && !has_claimed_input());
  if (task_->is_commit_requested() || is_output_full || is_last) return now;
  if (!commit_at_) commit_at_ = next_on_grid(now, runtime_.config.commit_interval);
  if (runtime_.until == Until::stopped) return *commit_at_;
  return std::min(*commit_at_, std::max(last_record_, last_commit_) + quiet_before_early_commit);
}

void TaskActor::commit_if_due(Instant now) {
  if (is_committing_) return;
  const bool needs_room = !relief_ && task_->stores().is_half_full();
  if (needs_room || commit_due(now) <= now) {
    seal(needs_room);
  } else if (!is_releasing_ &&
             (now >= next_input_check_ || std::ranges::any_of(feeds_, &InputFeed::wants_claim))) {
    claim();
  }
}

void TaskActor::seal(bool is_urgent) {
  Seal seal = task_->seal();
  for (const InputFeed& feed : feeds_) {
    std::int64_t& offset = seal.positions.at(feed.queue().topic()).offset;
    offset = std::max(offset, feed.claimed_offset());
  }
  sealed_positions_ = seal.positions;
  if (is_urgent) relief_ = seal.number;
  must_seal_ = false;
  commit_at_.reset();
  last_commit_ = steady_now();
  send_commit(std::move(seal), is_urgent);
}

void TaskActor::claim() {
  for (InputFeed& feed : feeds_) {
    std::int64_t& offset = sealed_positions_.at(feed.queue().topic()).offset;
    offset = std::max(offset, feed.claim());
  }
  send_commit({0, {}, {}, sealed_positions_}, false);
}

void TaskActor::send_commit(Seal seal, bool is_urgent) {
  is_committing_ = true;
  // Each commit checks the inputs, so an idle task repeats its last one now and then.
  next_input_check_ =
      next_on_grid(steady_now(), std::max<Duration>(runtime_.config.metadata_age, 1s));
  peers_.writer.send(Commit{link_, std::move(seal), is_urgent, lost_inputs_});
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
  task_->report(runtime_.meter, this);
  for (const InputFeed& feed : feeds_) {
    if (const auto lag = feed.lag()) {
      runtime_.meter.set(metric::lag,
                         {{"task", start_.task.name()}, {"topic", feed.queue().topic()}},
                         static_cast<double>(*lag), this);
    } else {
      next_report_ = now;
    }
  }
}

void TaskActor::set_alarm(Instant now) {
  if (!is_committing_)
    alarm_at(std::min(commit_due(now), is_releasing_ ? Instant::max() : next_input_check_));
  const Timestamp wake = task_->next_wake();
  if (wake == Timestamp::max() || task_->is_saturated() || is_releasing_ || awaits_first_commit_)
    return;
  // Not too far ahead, since the wall clock can be set.
  alarm_at(steady_now() + std::clamp<Duration>(wake - system_now(), 0ms, 10s));
}

void TaskActor::stop() {
  feeds_.clear();
  try {
    if (task_) {
      runtime_.tally.add(task_->take_totals());
      task_->report(runtime_.meter, this);
      task_->close();
    }
  } catch (...) {
    if (!error_) error_ = std::current_exception();
  }
  task_.reset();
  runtime_.meter.forget(this);
  peers_.coordinator.send(TaskStopped{start_.task, error_});
  end();
}

std::int32_t TaskActor::partition_count(const std::string& topic) {
  if (!runtime_.topics.partitions(topic)) find_picked_output(runtime_, topic);
  return runtime_.topics.partitions(topic).value();
}

}  // namespace weir::detail

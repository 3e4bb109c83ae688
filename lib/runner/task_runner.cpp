#include "runner/task_runner.hpp"

#include <algorithm>

#include "base/task_errors.hpp"
#include "commit/commit_metadata.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// Early output only has to keep its producer busy.
constexpr std::size_t most_early_bytes = 1U << 20U;

bool may_be_too_large(Checkpoint checkpoint, const SavedNumbers& saved) {
  checkpoint.saved = saved;
  return std::ranges::any_of(encode(checkpoint, 0), [](const auto& input) {
    return input.second.metadata.size() > usual_metadata_limit;
  });
}

void check_order(TaskId task, const Checkpoint& before, const Checkpoint& after) {
  for (const auto& [topic, input] : before.inputs) {
    const std::int64_t offset = after.inputs.at(topic).offset;
    if (after.inputs.at(topic).place() >= input.place()) continue;
    throw BrokenInvariant{fmt::format("task {} would move its offset of {} back from {} to {}",
                                      task.name(), topic, input.offset, offset)};
  }
}

}  // namespace

TaskRunner::TaskRunner(const TaskEnvironment& environment, TaskStart start, CommitSchedule schedule)
    : id_{start.task},
      task_{environment, start.task, start.stores, start.checkpoint},
      checkpoint_{std::move(start.checkpoint)},
      schedule_{schedule},
      lead_{std::ranges::any_of(
          task_.inputs(),
          [](const InputQueue& queue) { return queue.watermark().source().limits_lead; })},
      awaits_first_commit_{start.awaits_first_commit} {
  checkpoint_.times = task_.seal_times();
  note_own_stores(environment.blueprint);
  if (!may_be_too_large(checkpoint_, task_.saved_numbers())) return;
  // So that a broker's refusal comes before any record.
  awaits_first_commit_ = true;
  schedule_.demand_seal();
}

void TaskRunner::note_own_stores(const Blueprint& blueprint) {
  const Subtopology& part = blueprint.subtopology(id_.subtopology);
  for (const std::size_t store : part.stores) {
    if (const std::int32_t version = blueprint.stores()[store].value_version(); version > 1)
      keep_highest(checkpoint_.value_versions, hash_of(blueprint.changelog(store)), version);
  }
  for (const auto& [name, end] : checkpoint_.changelogs) checkpoint_.fed_stores.insert(name);
  left_behind_ = checkpoint_.fed_stores;
  for (const std::size_t store : stores_fed_by(blueprint, part)) {
    const NameHash name = hash_of(blueprint.changelog(store));
    checkpoint_.fed_stores.insert(name);
    checkpoint_.missed_stores.erase(name);
    left_behind_.erase(name);
  }
  for (const NameHash name : left_behind_) checkpoint_.changelogs.erase(name);
}

void TaskRunner::set_limits(const Limits& limits) {
  limits_ = limits;
  limits_.output_bytes = std::min(limits.output_bytes, limits.seal_bytes);
  task_.stores().set_limit(limits.cache_bytes, limits.seal_bytes);
  task_.set_output_limits(limits_.output_bytes, limits.output_bytes + limits.overflow_bytes);
}

void TaskRunner::on_committed(Checkpoint checkpoint) {
  checkpoint_ = std::move(checkpoint);
  schedule_.on_committed();
  awaits_first_commit_ = false;
  for (InputFeed& feed : feeds_) feed.on_claimed();
}

void TaskRunner::on_durable(std::uint64_t seal) {
  task_.stores().on_durable(seal);
  schedule_.on_durable(seal);
}

void TaskRunner::on_news(const WatermarkNews& news) {
  if (is_closing_) return;
  task_.on_news(news);
  lead_.on_slowest(news.slowest);
  is_waited_for_ = news.is_waited_for;
}

void TaskRunner::on_input_ends(const InputEnds& news) {
  const bool has_no_lag = std::ranges::all_of(task_.inputs(), [&](const InputQueue& queue) {
    const auto end = news.ends.find(queue.topic());
    return queue.empty() && end != news.ends.end() && queue.position() >= end->second;
  });
  if (has_no_lag && !is_closing_ && !is_paused_) task_.advance_idle(news.time);
}

void TaskRunner::finish(const Finish& finish) {
  if (!finish.is_repeated) task_.fire_wall_schedules(finish.tier);
  finishing_ = finish;
}

void TaskRunner::close() {
  is_closing_ = true;
  task_.prepare_to_stop();
  lead_.on_slowest(std::nullopt);
  for (InputFeed& feed : feeds_) feed.stop();
}

bool TaskRunner::is_held_up() const {
  const std::size_t early = early_bytes_ + task_.output().early.bytes();
  return task_.is_saturated() || early > std::min(limits_.output_bytes, most_early_bytes) ||
         awaits_first_commit_ || (is_paused_ && !is_closing_);
}

/// The wall clock then fires nothing, or a schedule that is quicker than a commit would leave the
/// task with work for ever.
bool TaskRunner::awaits_last_commit() const {
  return finishing_ && !task_.has_pending_work() && !task_.has_callbacks();
}

bool TaskRunner::is_far_behind() const {
  return std::ranges::any_of(feeds_, &InputFeed::is_far_behind);
}

bool TaskRunner::has_claimed_input() const {
  return std::ranges::any_of(feeds_, &InputFeed::has_claimed_input);
}

std::optional<std::size_t> TaskRunner::work(std::size_t limit, Timestamp wall, Instant now) {
  if (is_held_up() || (is_closing_ && !has_claimed_input())) return std::nullopt;
  bool may_fetch_more = false;
  for (InputFeed& feed : feeds_) may_fetch_more = feed.refill() || may_fetch_more;
  awaits_last_commit() ? void(task_.punctuate_event_time()) : task_.punctuate(wall);
  if (lead_.must_yield()) return task_.has_callbacks() ? std::optional{0U} : std::nullopt;
  const auto empty_inputs = [&] {
    return std::ranges::count_if(task_.inputs(), [](const InputQueue& queue) {
      return queue.empty() || queue.awaits_witnesses();
    });
  };
  const auto empty_before = empty_inputs();
  const std::size_t count = task_.process(limit, wall);
  if (count > 0) {
    schedule_.on_record(now);
    lead_.on_records(count, task_.watermark());
  }
  // Records that were dropped unprocessed may have emptied a queue, or a leap may need more.
  const bool has_more =
      count > 0 || may_fetch_more || empty_inputs() > empty_before || task_.has_callbacks();
  return has_more ? std::optional{count} : std::nullopt;
}

Timestamp TaskRunner::next_work() {
  return is_closing_ || is_held_up() || awaits_last_commit() ? Timestamp::max() : task_.next_wake();
}

/// The commit records the loss. Starting afresh then does what the settings say about it.
void TaskRunner::note_lost_inputs() {
  if (schedule_.is_committing()) return;
  bool has_lost_any = false;
  for (const InputFeed& feed : feeds_) {
    const auto lost_from = feed.lost_from();
    if (!lost_from) continue;
    auto& marked = checkpoint_.inputs.at(feed.queue().topic()).lost_from;
    has_lost_any = std::exchange(marked, lost_from) != lost_from || has_lost_any;
  }
  if (!has_lost_any) return;
  schedule_.demand_seal();
  close();
}

CommitSchedule::Task TaskRunner::describe() {
  const bool is_last = finishing_ || (is_closing_ && !has_claimed_input());
  const bool has_read_backlog =
      is_waited_for_ && std::ranges::all_of(task_.inputs(), [](const InputQueue& queue) {
        return queue.empty() && queue.is_caught_up();
      });
  const bool is_output_full = task_.output().transactional.bytes() > limits_.output_bytes;
  return {task_.needs_commit() || task_.is_commit_requested(),
          task_.is_commit_requested() || is_output_full || is_last || has_read_backlog ||
              lead_.wants_commit(),
          task_.stores().is_half_full(),
          std::ranges::any_of(feeds_, &InputFeed::wants_claim),
          is_closing_,
          task_.has_new_times(),
          is_far_behind() || is_upstream_far_behind_};
}

TaskRunner::Effects TaskRunner::take_effects(Instant now) {
  Effects effects;
  note_lost_inputs();
  if (finishing_ && finishing_->is_complete)
    finishing_->is_complete = !task_.end_input(finishing_->tier);
  const CommitSchedule::Action action = schedule_.next(describe(), now);
  if (action == CommitSchedule::Action::note_times) {
    const bool has_claimed = checkpoint_.times.has_claimed;
    checkpoint_.times = task_.seal_times();
    checkpoint_.saved = task_.saved_numbers();
    checkpoint_.times.has_claimed = has_claimed;
    schedule_.on_sent(action, 0, now);
    effects.has_noted_times = true;
  } else if (action != CommitSchedule::Action::none) {
    effects.commit = make_request(action, now);
  }
  // After the seal, whose callbacks may forward.
  if (!task_.output().early.empty()) {
    effects.early_output = task_.take_early_output();
    early_bytes_ += effects.early_output.bytes();
  }
  if ((!finishing_ && !is_closing_) || !schedule_.is_idle() || task_.needs_commit() ||
      task_.has_new_times())
    return effects;
  if (finishing_ && !task_.has_pending_work())
    effects.finished_tier = std::exchange(finishing_, std::nullopt)->tier;
  effects.has_stopped = is_closing_ && !has_claimed_input();
  return effects;
}

CommitRequest TaskRunner::make_request(CommitSchedule::Action action, Instant now) {
  const bool seals = action != CommitSchedule::Action::checkpoint;
  CommitRequest request{id_, {}, checkpoint_, action == CommitSchedule::Action::seal_for_room};
  Checkpoint& checkpoint = request.checkpoint;
  if (seals) {
    request.seal = task_.seal(checkpoint);
    lead_.on_sealed();
    is_waited_for_ = false;
  } else if (!task_.needs_commit()) {
    checkpoint.times = task_.seal_times();
    checkpoint.saved = task_.saved_numbers();
  }
  checkpoint.times.has_claimed = false;
  for (InputFeed& feed : feeds_) {
    InputPosition& input = checkpoint.inputs.at(feed.queue().topic());
    if (seals) feed.on_sealed();
    if (const auto claimed = seals ? feed.claimed_offset() : feed.claim(); claimed > input.offset) {
      input.move_to(claimed);
      input.has_had_packs = input.has_had_packs || feed.queue().source().is_repartition;
    }
    checkpoint.times.has_claimed = checkpoint.times.has_claimed || feed.is_claim_past_seal();
  }
  check_order(id_, checkpoint_, checkpoint);
  const auto place = [](const auto& input) { return input.second.place(); };
  if (!std::ranges::equal(checkpoint.inputs, checkpoint_.inputs, {}, place, place)) {
    for (const NameHash name : std::exchange(left_behind_, {})) {
      checkpoint.fed_stores.erase(name);
      checkpoint.missed_stores.insert(name);
    }
  }
  schedule_.on_sent(action, request.seal.number, now);
  return request;
}

}  // namespace weir::detail

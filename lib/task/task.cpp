#include "task/task.hpp"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/clock.hpp"
#include "state/packed_elements.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// What fits one record of the store's changelog.
std::size_t largest_change(const TaskEnvironment& environment, std::size_t store) {
  if (!environment.writes_changelogs) return SIZE_MAX;
  return environment.limits_of(environment.blueprint.changelog(store))
      .largest_record(environment.config.max_record_bytes);
}

}  // namespace

Task::Task(TaskEnvironment environment, TaskId id, const StoreBases& bases, const Checkpoint& start)
    : core_{std::move(environment), id, bases}, dataflow_{core_} {
  const Blueprint& blueprint = core_.environment.blueprint;
  const CommittedTimes& committed = start.times;
  core_.stores.resume(committed.stream_time, [&](const std::string& store) {
    return committed.get(CommittedTimes::Kind::floor, store);
  });
  for (const std::size_t node : blueprint.subtopology(id.subtopology).sources) {
    for (const auto& [topic, position] : start.inputs) {
      if (!blueprint.reads(node, topic)) continue;
      open_input(node, topic, position,
                 committed.get(CommittedTimes::Kind::watermark, blueprint.watermark_name(node)));
    }
  }
  for (const std::size_t source : blueprint.subtopology(id.subtopology).ordering.sources) {
    core_.watermarks.add_input(source, held_.frontier());
    core_.watermarks.add_held(source, held_.earliest());
    core_.watermarks.on_read();
  }
  core_.watermarks.resume(committed);
  raise_to_stream_time(stream_time());
  if (held_.is_used()) held_.update();
  sealed_ended_tiers_ = ended_tiers_ = committed.ended_tiers;
  core_.strays.add(committed);
  core_.stores.environment().has_doubted_times = core_.strays.last != no_time;
  core_.saved = start.saved;
  core_.lineage = start.lineage;
  quiet_since_ = core_.environment.wall_clock();
  stream_time_when_quiet_ = stream_time();
  try {
    init();
  } catch (...) {
    const std::exception_ptr error = std::current_exception();
    try {
      close();
    } catch (const Error& second) {
      core_.environment.config.log.warning("{}", second.what());
    }
    std::rethrow_exception(error);
  }
}

Task::~Task() {
  if (core_.callbacks) core_.callbacks->close();
}

void Task::open_input(std::size_t source, const std::string& topic, const InputPosition& start,
                      Timestamp watermark) {
  const Blueprint& blueprint = core_.environment.blueprint;
  InputQueue& input = inputs_.emplace_back(
      source, blueprint.nodes()[source], topic, core_.id.partition, start,
      InputWatermark{blueprint.time_graph().source(source), watermark}, blueprint.least_leap());
  input.key_guard =
      key_guards_.emplace_back(KeyGuard::make(core_, source, topic, start.partitioner)).get();
  // The next start may have no records to find it by.
  if (input.key_guard != nullptr && input.key_guard->partitioner() != start.partitioner)
    has_unsealed_work_ = true;
  core_.watermarks.add_input(source, input.watermark().time());
  held_.add_input(input);
  closes_cycle_ = closes_cycle_ || input.watermark().source().closes_cycle;
  sealed_positions_.push_back(input.place());
  sealed_watermarks_.push_back(watermark);
}

void Task::add_input(std::size_t source, const std::string& topic, const InputPosition& start) {
  open_input(source, topic, start, watermark());
}

void Task::init() {
  const Blueprint& blueprint = core_.environment.blueprint;
  StoreEnvironment& stores = core_.stores.environment();
  stores.call_time = std::max(stream_time(), Timestamp{});
  // Timers may have been left due by the last commit.
  stores.is_writable = stores.is_expiry_deferred = true;
  std::vector<TaskStore*> without_callback;
  for (const std::size_t store : blueprint.subtopology(core_.id.subtopology).stores) {
    if (blueprint.stores()[store].kind == StoreKind::timer ||
        blueprint.stores()[store].options.time_to_live) {
      without_callback.push_back(&core_.stores.at(store));
    }
    if (blueprint.stores()[store].timer_clock == Clock::watermark)
      stores.has_rows_past_stream_time = true;
    largest_change_ = std::min(largest_change_, largest_change(core_.environment, store));
    if (blueprint.stores()[store].kind == StoreKind::list &&
        packed_elements::may_be_in(blueprint.stores()[store]))
      core_.saved.erase(packed_elements::counter_of(blueprint.stores()[store]));
    if (blueprint.stores()[store].expires())
      core_.watermarks.add_store(store, core_.stores.at(store));
  }
  dataflow_.init([&](ProcessorSite& site) {
    std::erase_if(without_callback, [&](TaskStore* store) {
      if (!store->has_callback()) return false;
      store->spec().timer_clock == Clock::watermark || store->time_to_live()
          ? site.clock().timers.push_back(store)
          : timers_.push_back({store, &site});
      return true;
    });
  });
  for (const std::size_t store : blueprint.subtopology(core_.id.subtopology).stores) {
    TaskStore& each = core_.stores.at(store);
    if (each.has_own_timers() && !each.has_callback())
      dataflow_.site(writer_of(blueprint, store)).clock().timers.push_back(&each);
  }
  std::erase_if(without_callback,
                [](const TaskStore* store) { return store->time_to_live().has_value(); });
  if (!without_callback.empty()) {
    throw Error{fmt::format("timer store '{}' has no callback; call on_timer in init",
                            without_callback.front()->spec().name)};
  }
  core_.watermarks.start();
  stores.is_writable = false;
  core_.stores.keep();
  has_unsealed_work_ = has_unsealed_work_ || core_.stores.has_writes();
}

void Task::close() {
  if (core_.callbacks) core_.callbacks->close();
  core_.stores.environment().is_writable = false;
  dataflow_.warn_of_lateness(true);
  dataflow_.close();
}

template <class Call>
void Task::run_call(const InputRecord& record, Timestamp time, const Call& call) {
  StoreEnvironment& stores = core_.stores.environment();
  has_unsealed_work_ = stores.is_writable = true;
  const absl::Cleanup end_writes = [&] { stores.is_writable = false; };
  core_.run_unit(call, [&](Failure& failure) {
    failure = about(record, time, std::move(failure));
    return record.headers;
  });
  if (core_.trace) core_.trace->log_writes();
  core_.stores.keep();
}

InputQueue* Task::choose(Timestamp now) {
  InputQueue* earliest = nullptr;
  Timestamp wait = Timestamp::min();
  Timestamp awaited = Timestamp::max();
  const Duration max_idle = core_.environment.config.max_task_idle;
  for (InputQueue& input : inputs_) {
    if (!input.has_head()) prepare_head(input);
    input.take_up_news();
    if (!input.has_head()) {
      wait = std::max(wait, input.wait_until(max_idle, now));
      awaited = std::min(awaited, input.awaited_time());
    } else if (earliest == nullptr || input.head_time() < earliest->head_time()) {
      earliest = &input;
    }
  }
  waits_for_upstream_ =
      earliest != nullptr && earliest->head_time() > awaited && max_idle.count() >= 0;
  const bool must_wait = earliest != nullptr && wait > now;
  input_wait_ = must_wait ? wait : Timestamp::max();
  return must_wait || waits_for_upstream_ ? nullptr : earliest;
}

std::optional<Timestamp> Task::peek(Timestamp now) {
  const InputQueue* input = is_full() ? nullptr : choose(now);
  if (input == nullptr) return std::nullopt;
  return input->head_time();
}

std::int64_t Task::progress() const {
  std::int64_t sum = 0;
  for (const InputQueue& input : inputs_) sum += input.position();
  return sum;
}

std::size_t Task::process(std::size_t limit, Timestamp now) {
  if (const Care* care = core_.environment.care; care != nullptr && core_.is_undoable)
    stores().environment().ledger.may_skip_copies = !care->is_needed(progress(), now);
  std::size_t count = 0;
  // Timers that a limit cut short come before any further record.
  catch_up();
  while (count < limit && !is_saturated() && !is_full()) {
    InputQueue* input = choose(now);
    if (input == nullptr) break;
    if (closes_cycle_) raise_to_stream_time(input->head_time());
    if (core_.watermarks.is_read() && !catch_up()) break;
    take_head(*input);
    ++count;
    if (is_due_on_stream_time()) catch_up();
    if (core_.is_commit_requested) break;
  }
  core_.marker.set(NodeMarker::none);
  catch_up();
  if (count > 0) {
    quiet_since_ = now;
    stream_time_when_quiet_ = stream_time();
  }
  return count;
}

void Task::take_head(InputQueue& input) {
  const ErasedRecord& head = input.head();
  Timestamp& stream_time = core_.stores.environment().stream_time;
  if (input.credit() == Credit::believed) [[likely]] {
    input.raise_partition_time(head.time);
    if (head.time > stream_time) {
      stream_time = head.time;
      core_.time_mover = input.origin();
    }
  } else {
    core_.stores.environment().has_doubted_times = true;
    if (input.credit() == Credit::stray) core_.strays.add(head.time);
  }
  if (core_.strays.last != no_time) core_.strays.on_reached(input.watermark().time());
  if (!input.source().is_repartition) ++core_.totals.read;
  ++core_.node_records[input.node()];
  if (hot_keys_ != nullptr) [[unlikely]]
    (*hot_keys_)->add(input.node(), input.front());
  if (ended_tiers_ > 0 && ended_tiers_ > tier_of(input.node())) [[unlikely]] {
    ended_tiers_ = tier_of(input.node());
    core_.watermarks.resume_input();
  }
  if (!input.is_ordered || !held_.must_wait(input)) return process_head(input);
  run_call(input.front(), head.time, [&] { held_.add(input); });
  input.pop();
}

void Task::release_earliest() {
  ++fired_;
  std::optional<std::pair<InputQueue&, Timestamp>> taken;
  run_call({}, held_.earliest(), [&] { taken.emplace(held_.take()); });
  auto& [queue, time] = taken.value();
  if (!decode_head(queue, time, true)) return queue.pop();
  queue.accept(time);
  process_head(queue);
}

void Task::process_head(InputQueue& input) {
  const ErasedRecord& head = input.head();
  if (input.place_in_batch() % StoreSet::most_expected == 0) stores().expect(input.upcoming());
  core_.marker.set(input.node());
  const auto send = [&] {
    if (has_hook_) [[unlikely]]
      return dataflow_.send_within_hook(input.node(), head);
    dataflow_.source(input.node()).send(head);
  };
  const bool is_watched = input.key_guard != nullptr && input.key_guard->must_watch(input.front());
  feeds_.before_record();
  trace_input(input, true, [&] {
    run_call(input.front(), head.time, [&] {
      is_watched ? input.key_guard->watch(input.front(), head, std::cref(send)) : send();
    });
  });
  feeds_.after_record(input.source().is_broadcast ? Feed::only_broadcasts : Feed::others);
  input.pop();
}

Timestamp Task::earliest_due(Clock clock) const {
  Timestamp earliest = (clock == Clock::wall ? core_.on_wall : core_.on_stream_time).earliest();
  for (const TimerSource& timers : timers_) {
    if (timers.store->spec().timer_clock != clock) continue;
    earliest = std::min(earliest, timers.store->earliest_timer());
  }
  return earliest;
}

bool Task::is_due_on_stream_time() const {
  const Timestamp due = earliest_due(Clock::stream);
  return due <= stream_time() && due != Timestamp::max();
}

/// Fires all that event time has made due, and only then lets the stores expire. False if a memory
/// limit has cut that short.
bool Task::catch_up() {
  bool& is_expiry_deferred = core_.stores.environment().is_expiry_deferred;
  // A timer may forward a row from beyond stream time, for which no cycle must be behind.
  if (closes_cycle_ && held_.is_used()) {
    for (const InputQueue& input : inputs_) raise_to_stream_time(input.watermark().time());
  }
  if (held_.is_used()) held_.update();
  for (;;) {
    const bool is_stream_time_first = is_due_on_stream_time();
    NodeClock* due = is_stream_time_first ? nullptr : core_.watermarks.update();
    is_expiry_deferred = is_stream_time_first || due != nullptr || held_.is_due();
    if (!is_expiry_deferred) break;
    if (is_saturated()) return false;
    if (is_stream_time_first) {
      fire_due(Clock::stream, stream_time());
    } else if (due != nullptr) {
      fire_next(*due);
    } else if (is_full()) {
      return false;
    } else {
      release_earliest();
    }
  }
  core_.watermarks.expire_stores();
  return true;
}

void Task::fire_due(Clock clock, Timestamp now) {
  for (bool has_fired = true; std::exchange(has_fired, false) && !is_saturated();) {
    for (const auto& [store, site] : timers_) {
      while (store->spec().timer_clock == clock && !is_saturated() &&
             fire_timer(*site, *store, now)) {
        has_fired = true;
      }
    }
    if (core_.schedules(clock).earliest() > now || is_saturated()) continue;
    if (const auto punctuation = core_.schedules(clock).take_due(now)) {
      has_fired = true;
      fire(*punctuation, {now, clock});
    }
  }
}

/// One call at a time, since each may let the watermarks downstream rise.
void Task::fire_next(NodeClock& clock) {
  // If that timer was cancelled, this only finds the next, to which the watermarks must rise first.
  const Timestamp due = clock.next_due();
  for (TaskStore* store : clock.timers) {
    if (store->earliest_timer() == due) return void(fire_timer(*clock.site, *store, due));
  }
  if (const auto punctuation = clock.schedules.take_due(clock.watermark))
    fire(*punctuation, {clock.watermark, Clock::watermark});
}

bool Task::fire_timer(ProcessorSite& site, TaskStore& store, Timestamp now) {
  const auto timer = store.earliest_timer() <= now ? store.take_timer(now) : std::nullopt;
  if (!timer) return false;
  run_callback(site, timer->time, [&] { store.call_back(*timer); }, timer->key);
  return true;
}

void Task::fire(const Punctuation& punctuation, Tick tick) {
  const bool had_work = has_unsealed_work_;
  const std::size_t output = core_.output.bytes();
  core_.only_follows_time = false;
  run_callback(*punctuation.site, tick.time, [&] { punctuation.callback(tick); });
  if (!core_.only_follows_time || core_.stores.has_writes() || core_.output.bytes() != output)
    return;
  has_unsealed_work_ = had_work;
  has_followed_time_ = true;
}

void Task::run_callback(ProcessorSite& site, Timestamp time, const std::function<void()>& callback,
                        NullableBytes key) {
  ++fired_;
  run_call({key, std::nullopt, time}, time, [&] { dataflow_.call(site, time, callback); });
}

// Takes a copy of the list, because a hook may add another.
void Task::run_hooks(std::vector<Hook> hooks, Timestamp time) {
  for (Hook& hook : hooks) {
    const auto callback = std::move(hook.callback);
    run_callback(*hook.site, time, *callback);
  }
}

void Task::run_callbacks(Timestamp now) {
  // Callbacks may add others without end, and commits must come between.
  constexpr int most_a_turn = 256;
  for (int count = 0; core_.callbacks && count < most_a_turn; ++count) {
    // A processor that is full stops the held records, and only its callbacks can end that.
    catch_up();
    const auto item = is_saturated() ? std::nullopt : core_.callbacks->take();
    if (!item) return;
    run_callback(*item->site, now, item->callback);
  }
}

void Task::punctuate(Timestamp now) {
  run_callbacks(now);
  catch_up();
  fire_due(Clock::wall, now);
  // A wall-clock callback may have set a timer that event time has already passed.
  catch_up();
}

bool Task::punctuate_event_time() {
  const std::uint64_t before = fired_;
  catch_up();
  return fired_ > before;
}

Timestamp Task::next_wake() {
  return std::min(earliest_due(Clock::wall), is_full() ? Timestamp::max() : input_wait_);
}

void Task::advance_idle(Timestamp now) {
  const std::optional<Duration>& least = core_.environment.config.idle_advance;
  if (!least || now - quiet_since_ < *least || stream_time_when_quiet_ == no_time) return;
  const Timestamp time = saturating_add(stream_time_when_quiet_, now - quiet_since_);
  if (time > stream_time()) advance_to(time);
}

void Task::advance_to(Timestamp time) {
  core_.stores.environment().stream_time = time;
  for (InputQueue& input : inputs_) {
    input.raise_partition_time(time);
    input.watermark().on_own_time(time);
  }
  raise_to_stream_time(time);
  has_unsealed_work_ = core_.stores.environment().is_expiry_deferred = true;
  run_hooks(core_.on_idle, time);
  catch_up();
}

bool Task::has_pending_work() const {
  return core_.pending_processors > 0 || is_due_on_stream_time() || core_.watermarks.is_any_due() ||
         held_.is_due();
}

bool Task::needs_commit() const {
  return has_unsealed_work_ || (core_.stores.has_chores() && !is_stopping_) ||
         !std::ranges::equal(inputs_, sealed_positions_, {}, &InputQueue::place);
}

Seal Task::seal(Checkpoint& checkpoint) {
  const TaskEnvironment& environment = core_.environment;
  if (!core_.stores.is_migrating()) run_hooks(core_.before_commit, environment.wall_clock());
  Seal seal{core_.stores.open_seal(), std::exchange(core_.output.transactional, {}),
            core_.stores.seal(largest_change_)};
  sealed_positions_.clear();
  for (const InputQueue& input : inputs_) {
    InputPosition& position = checkpoint.inputs[input.topic()];
    std::tie(position.offset, position.rows_taken) = sealed_positions_.emplace_back(input.place());
    position.has_had_packs = input.has_had_packs();
    position.partition_time = input.partition_time();
    position.partitioner =
        input.key_guard != nullptr ? input.key_guard->partitioner() : std::nullopt;
  }
  checkpoint.saved = core_.saved;
  feeds_.write_to(checkpoint);
  checkpoint.times = seal_times();
  has_unsealed_work_ = core_.is_commit_requested = false;
  return seal;
}

}  // namespace weir::detail

#include "local/local_cluster.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

Partitioning partition_evenly(const Blueprint& blueprint, std::int32_t partitions) {
  if (partitions < 1) throw UsageError{fmt::format("cannot have {} partitions", partitions)};
  PartitionCounts inputs;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (!blueprint.nodes()[source].is_repartition) inputs[blueprint.topic(source)] = partitions;
    }
  }
  return plan_partitions(blueprint, inputs);
}

RawRecord to_raw(const RecordBuffer::View& record, Headers headers, std::int32_t partition) {
  return {std::optional<std::string>{record.key}, std::optional<std::string>{record.value},
          record.time, std::move(headers),
          partition == any_partition ? std::nullopt : std::optional{partition}};
}

/// Nothing is written between a survey and its news, so records in hand count as seen.
Progress::Input describe(Task& task, const InputQueue& input) {
  Timestamp time = task.stream_time();
  for (const InputQueue& each : task.inputs()) {
    if (each.has_head()) time = std::max(time, each.head().time);
  }
  return {input.watermark().time(), time, input.empty()};
}

void set_expiries(const Blueprint& blueprint, TaskId task, const InputPositions& committed,
                  LocalState& state) {
  const CommittedTimes times{committed};
  for (const std::size_t store : blueprint.stores_of(task))
    state.set_expiry(store,
                     times.get(CommittedTimes::Kind::expiry, blueprint.stores()[store].name));
}

void flush(LocalState& state) {
  if (!state.flush()) throw Error{"state in memory could not be written"};
}

}  // namespace

LocalCluster::LocalCluster(const Blueprint& blueprint, const Config& config, Options options,
                           Remains remains)
    : blueprint_{blueprint},
      config_{config},
      options_{std::move(options)},
      remains_{std::move(remains)},
      partitioning_{partition_evenly(blueprint, options_.partitions)},
      globals_{blueprint, blueprint.global_stores(), std::nullopt},
      next_commit_{options_.wall_clock() + config.commit_interval} {
  for (const auto& [topic, count] : partitioning_.topics) {
    const std::int32_t before = remains_.partitions.emplace(topic, count).first->second;
    if (before == count) continue;
    throw UsageError{
        fmt::format("{} has {} partitions, but this topology needs {}", topic, before, count)};
  }
  start_globals();
  for (std::int32_t part = 0; part < std::ssize(partitioning_.tasks); ++part) {
    for (const std::size_t source : blueprint.subtopology(part).sources) {
      const std::string& topic = blueprint.topic(source);
      for (std::int32_t partition = 0; partition < partition_count(topic); ++partition) {
        const InputPosition& start = remains_.committed[{topic, partition}];
        readers_[{topic, partition}] = {{part, partition}, start.offset};
        slots_[{part, partition}].committed[topic] = start;
      }
    }
  }
  for (auto& [id, slot] : slots_) {
    for (const std::size_t node : blueprint.subtopology(id.subtopology).nodes) {
      if (blueprint.nodes()[node].kind == NodeKind::sink && is_read(blueprint.topic(node)))
        slot.sinks.push_back(node);
    }
    start(id, slot);
  }
  for (const auto& [place, position] : remains_.committed) subscribe(place.topic);
}

void LocalCluster::start_globals() {
  for (const std::size_t store : blueprint_.global_stores()) {
    for (const Changes& changes : remains_.changelogs[{blueprint_.serde_topic(store), 0}])
      globals_.add(store, changes);
  }
  flush(globals_);
  for (const std::size_t store : blueprint_.global_stores()) {
    if (!blueprint_.stores()[store].feed) continue;
    global_feeds_.try_emplace(store, blueprint_, store, config_, globals_.bases().at(store),
                              options_.wall_clock, tally_);
  }
  global_view_.emplace(blueprint_, globals_.bases(), options_.is_test);
}

void LocalCluster::subscribe(const std::string& topic) {
  if (readers_.contains({topic, 0})) return;
  const auto source = blueprint_.pattern_for(topic);
  for (auto& [id, slot] : slots_) {
    if (!source ||
        std::ranges::count(blueprint_.subtopology(id.subtopology).sources, *source) == 0 ||
        id.partition >= partition_count(topic)) {
      continue;
    }
    const auto committed = remains_.committed.find({topic, id.partition});
    const InputPosition start =
        committed == remains_.committed.end() ? InputPosition{} : committed->second;
    readers_[{topic, id.partition}] = {id, start.offset};
    slot.task->add_input(*source, topic, slot.committed[topic] = start);
    slot.task->inputs().back().set_finished();
  }
}

void LocalCluster::start(TaskId id, Slot& slot) {
  const Subtopology& part = blueprint_.subtopology(id.subtopology);
  slot.state = std::make_unique<LocalState>(blueprint_, part.stores, std::nullopt);
  for (const std::size_t store : part.stores) {
    if (!blueprint_.stores()[store].options.logged) continue;
    for (const Changes& changes : remains_.changelogs[{blueprint_.changelog(store), id.partition}])
      slot.state->add(store, changes);
  }
  set_expiries(blueprint_, id, slot.committed, *slot.state);
  flush(*slot.state);
  StoreBases bases = slot.state->bases();
  bases.merge(globals_.bases());
  TaskEnvironment environment{
      blueprint_,          config_,
      options_.wall_clock, [this](const std::string& topic) { return partition_count(topic); },
      remains_.lineage,    options_.is_test};
  environment.wake = options_.wake;
  slot.task = std::make_unique<Task>(std::move(environment), id, bases, slot.committed);
  slot.task->stores().set_limit(config_.cache_bytes / slots_.size());
  for (InputQueue& input : slot.task->inputs()) input.set_finished();
}

std::int32_t LocalCluster::partition_count(const std::string& topic) const {
  const auto known = partitioning_.topics.find(topic);
  return known == partitioning_.topics.end() ? options_.partitions : known->second;
}

InputQueue& LocalCluster::queue(const Reader& reader, const std::string& topic) {
  return *std::ranges::find(slots_.at(reader.task).task->inputs(), topic, &InputQueue::topic);
}

bool LocalCluster::is_read(const std::string& topic) const {
  return readers_.contains({topic, 0}) || blueprint_.pattern_for(topic) ||
         std::ranges::any_of(blueprint_.global_stores(), [&](std::size_t store) {
           return blueprint_.changelog(store) == topic;
         });
}

bool LocalCluster::is_used(const std::string& topic) const {
  for (std::size_t node = 0; node < blueprint_.nodes().size(); ++node) {
    const NodeSpec& spec = blueprint_.nodes()[node];
    if (spec.kind == NodeKind::sink && (spec.pick_topic || blueprint_.topic(node) == topic)) {
      return true;
    }
  }
  for (std::size_t store = 0; store < blueprint_.stores().size(); ++store) {
    if (blueprint_.changelog(store) == topic) return true;
  }
  return is_read(topic) || topic == config_.dead_letter_topic;
}

bool LocalCluster::is_drained(const std::string& topic) {
  const auto reader = readers_.find({topic, 0});
  return reader == readers_.end() || queue(reader->second, topic).empty();
}

void LocalCluster::write(const std::string& topic, RawRecord record,
                         std::optional<std::int64_t> offset) {
  const std::int32_t count = partition_count(topic);
  const std::int32_t partition = record.partition ? *record.partition
                                 : record.key     ? partition_of(*record.key, count)
                                                  : next_unkeyed_[topic]++ % count;
  if (partition < 0 || partition >= count) {
    throw UsageError{fmt::format("{} has no partition {}: it has {}", topic, partition, count)};
  }
  const Timestamp time = record.time ? *record.time : options_.wall_clock();
  record.partition = partition;
  record.time = time;
  options_.observer(topic, record);
  write_global(topic, record);
  if (blueprint_.has_patterns()) subscribe(topic);

  const auto found = readers_.find({topic, partition});
  if (found == readers_.end()) return;
  Reader& reader = found->second;
  reader.next_offset = offset.value_or(reader.next_offset);
  const auto owner = std::make_shared<RawRecord>(std::move(record));
  InputBatch batch{{}, owner};
  batch.records.push_back(
      {owner->key, owner->value, time, reader.next_offset++, true, std::move(owner->headers)});
  queue(reader, topic).add(std::move(batch));
}

void LocalCluster::write_global(const std::string& topic, const RawRecord& record) {
  for (const std::size_t store : blueprint_.global_stores()) {
    if (blueprint_.changelog(store) != topic) continue;
    const InputBatch batch{
        {{record.key, record.value, record.time.value(), 0, true, record.headers}}};
    const auto feed = global_feeds_.find(store);
    const auto changes = std::make_shared<RecordBuffer>();
    feed != global_feeds_.end() ? feed->second.process(record.partition.value(), batch, *changes)
                                : add_changes(blueprint_.stores()[store], batch, *changes, tally_);
    if (options_.is_test)
      remains_.changelogs[{blueprint_.serde_topic(store), 0}].push_back(changes);
    globals_.add(store, changes);
    flush(globals_);
    if (feed != global_feeds_.end()) feed->second.on_flushed();
    global_view_->release();
    for (auto& [id, slot] : slots_) slot.task->stores().release();
  }
}

void LocalCluster::route(const OutputBatch& output) {
  for (std::size_t i = 0; i < output.size(); ++i) {
    const OutputBatch::Route& route = output.route(i);
    write(output.topics()[route.topic],
          to_raw(output.record(i), output.headers(route), route.partition));
  }
}

void LocalCluster::after_work(TaskId id, Slot& slot) {
  Task& task = *slot.task;
  if (task.output_bytes() > 0) route(task.take_output());
  while (task.is_commit_requested() || task.stores().is_full()) {
    const bool was_cut_short = task.stores().is_full();
    commit(id, slot);
    if (was_cut_short) task.punctuate(options_.wall_clock());
  }
  if (task.output_bytes() > 0) route(task.take_output());
}

void LocalCluster::survey() {
  progress_.clear();
  for (auto& [id, slot] : slots_) {
    for (const InputQueue& input : slot.task->inputs())
      progress_.add(input.node(), describe(*slot.task, input));
    for (const std::size_t sink : slot.sinks)
      progress_.add_hold(sink, slot.task->hold_ahead_of(sink));
  }
  progress_.compute();
  for (auto& [id, slot] : slots_) {
    for (InputQueue& input : slot.task->inputs()) {
      input.watermark().on_news(
          {input.end(), progress_.watermark(input.node(), describe(*slot.task, input))});
      input.take_up_news();
    }
  }
}

/// True if that has fired anything, and so may have written records or lifted holds.
bool LocalCluster::advance_watermarks() {
  const bool are_used = options_.is_test || std::ranges::any_of(slots_, [](const auto& each) {
                          return each.second.task->uses_watermarks();
                        });
  if (!are_used) return false;
  if (blueprint_.time_graph().needs_surveys()) survey();
  bool has_fired = false;
  for (auto& [id, slot] : slots_) {
    if (!slot.task->punctuate_event_time()) continue;
    after_work(id, slot);
    has_fired = true;
  }
  return has_fired;
}

void LocalCluster::run_unevenly(std::mt19937_64& random) {
  std::vector<std::pair<const TaskId, Slot>*> turns;
  for (auto& entry : slots_) turns.insert(turns.end(), 1U << (random() % 6), &entry);
  const std::uint64_t turns_a_survey = 1U << (random() % 6);
  const auto has_input = [](const auto& entry) {
    Task& task = *entry.second.task;
    return task.has_callbacks() ||
           (!task.is_full() && !std::ranges::all_of(task.inputs(), &InputQueue::empty));
  };
  do {
    while (std::ranges::any_of(slots_, has_input)) {
      auto& [id, slot] = *turns[random() % turns.size()];
      if (slot.task->has_callbacks() && random() % 4 == 0)
        slot.task->run_callbacks(options_.wall_clock());
      slot.task->process(1 + (random() % 8), options_.wall_clock());
      after_work(id, slot);
      if (random() % 16 == 0 && slot.task->needs_commit()) commit(id, slot);
      if (random() % turns_a_survey == 0) advance_watermarks();
    }
  } while (advance_watermarks());
}

bool LocalCluster::has_callbacks() const {
  return std::ranges::any_of(slots_,
                             [](const auto& each) { return each.second.task->has_callbacks(); });
}

bool LocalCluster::has_pending_work() const {
  return std::ranges::any_of(slots_,
                             [](const auto& each) { return each.second.task->has_pending_work(); });
}

bool LocalCluster::step() {
  const Timestamp now = options_.wall_clock();
  for (auto& [id, slot] : slots_) {
    if (!slot.task->has_callbacks()) continue;
    slot.task->run_callbacks(now);
    after_work(id, slot);
    return true;
  }
  std::pair<const TaskId, Slot>* chosen = nullptr;
  Timestamp earliest = Timestamp::max();
  for (auto& entry : slots_) {
    const auto time = entry.second.task->peek(now);
    // Looking may have made dead letters.
    if (entry.second.task->output_bytes() > 0) route(entry.second.task->take_output());
    if (!time || (chosen != nullptr && *time > earliest)) continue;
    // On a tie the later sub-topology goes first, so one record's effects precede the next record.
    if (chosen != nullptr && *time == earliest &&
        chosen->first.subtopology == entry.first.subtopology) {
      continue;
    }
    chosen = &entry;
    earliest = *time;
  }
  if (advance_watermarks()) return true;
  if (chosen == nullptr) return false;
  chosen->second.task->process(1, now);
  after_work(chosen->first, chosen->second);
  return true;
}

void LocalCluster::punctuate() {
  for (auto& [id, slot] : slots_) {
    slot.task->punctuate(options_.wall_clock());
    after_work(id, slot);
  }
}

void LocalCluster::advance_idle() {
  if (!config_.idle_advance) return;
  // Upstream first: a task is not idle while what it is to read has yet to be written.
  for (const std::int32_t part : blueprint_.flow_order()) {
    for (auto& [id, slot] : slots_) {
      if (id.subtopology != part) continue;
      slot.task->advance_idle(options_.wall_clock());
      after_work(id, slot);
    }
    while (step()) {
    }
  }
}

Timestamp LocalCluster::next_wake() {
  Timestamp wake = Timestamp::max();
  for (auto& [id, slot] : slots_) {
    wake = std::min(wake, slot.task->next_wake());
    if (slot.task->needs_commit()) wake = std::min(wake, next_commit_);
  }
  return wake;
}

void LocalCluster::commit(TaskId id, Slot& slot) {
  // Only a test writes changelogs, whose records have a limit.
  Seal seal = slot.task->seal(options_.is_test);
  for (const auto& [store, changes] : seal.changes) {
    slot.state->add(store, changes);
    if (!options_.is_test || !blueprint_.stores()[store].options.logged) continue;
    if (!changes->empty())
      remains_.changelogs[{blueprint_.changelog(store), id.partition}].push_back(changes);
    for (std::size_t i = 0; i < changes->size(); ++i) {
      Headers headers;
      const RecordBuffer::View logged =
          to_logged(blueprint_.stores()[store], (*changes)[i], headers);
      options_.observer(blueprint_.changelog(store),
                        to_raw(logged, std::move(headers), id.partition));
    }
  }
  set_expiries(blueprint_, id, seal.positions, *slot.state);
  flush(*slot.state);
  slot.task->stores().on_durable(seal.number);
  for (auto& [topic, position] : seal.positions) {
    slot.committed[topic] = {position.offset, decode_commit_metadata(encode(position.metadata))};
  }
  route(seal.output);
}

bool LocalCluster::commit(std::optional<std::int32_t> subtopology) {
  bool had_work = false;
  for (auto& [id, slot] : slots_) {
    if (subtopology.value_or(id.subtopology) != id.subtopology) continue;
    if (!slot.task->needs_commit()) continue;
    commit(id, slot);
    had_work = true;
  }
  return had_work;
}

void LocalCluster::commit_if_due() {
  const Timestamp now = options_.wall_clock();
  if (now < next_commit_) return;
  next_commit_ = now + config_.commit_interval;
  commit();
}

void LocalCluster::settle() {
  // Upstream first, so that what a commit emits is processed before the next stage commits.
  for (bool had_work = true; std::exchange(had_work, false);) {
    for (const std::int32_t part : blueprint_.flow_order()) {
      while (step()) had_work = true;
      had_work = commit(part) || had_work;
    }
  }
}

bool LocalCluster::await_pending_work(const std::function<bool()>& wait) {
  for (;; punctuate()) {
    while (step()) commit_if_due();
    if (!has_pending_work()) return true;
    if (!wait()) return false;
  }
}

void LocalCluster::finish(const std::function<bool()>& wait) {
  for (std::int32_t stage = 0; stage < blueprint_.time_graph().stage_count(); ++stage) {
    for (const std::int32_t part : blueprint_.flow_order()) {
      if (!blueprint_.has_stage(part, stage)) continue;
      if (!await_pending_work(wait)) return;
      for (auto& [id, slot] : slots_) {
        if (id.subtopology != part) continue;
        slot.task->fire_wall_schedules(stage);
        while (!slot.task->end_input(stage)) {
          if (!await_pending_work(wait)) return;
        }
        after_work(id, slot);
      }
      commit(part);
    }
  }
  // A commit may forward rows to a processor that works elsewhere.
  for (settle(); has_pending_work() && await_pending_work(wait);) settle();
}

LocalCluster::Remains LocalCluster::stop() {
  for (auto& [id, slot] : slots_) slot.task->prepare_to_stop();
  settle();
  for (auto& [id, slot] : slots_) {
    slot.task->seal_times(slot.committed);
    for (const auto& [topic, position] : slot.committed)
      remains_.committed[{topic, id.partition}] = position;
  }
  close();
  return remains_;
}

void LocalCluster::close() {
  std::exception_ptr first_error;
  for (auto& [id, slot] : slots_) {
    if (!slot.task) continue;
    tally_.add(slot.task->take_totals());
    try {
      slot.task->close();
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

Totals LocalCluster::totals() {
  for (auto& [id, slot] : slots_) tally_.add(slot.task->take_totals());
  return tally_.totals();
}

TaskStore& LocalCluster::store(std::size_t store, std::int32_t partition) {
  if (blueprint_.stores().at(store).global_topic) return global_view_->at(store);
  for (auto& [id, slot] : slots_) {
    const auto& own = blueprint_.subtopology(id.subtopology).stores;
    if (id.partition == partition && std::ranges::count(own, store) > 0) {
      return slot.task->stores().at(store);
    }
  }
  throw UsageError{
      fmt::format("store '{}' has no partition {}", blueprint_.stores()[store].name, partition)};
}

}  // namespace weir::detail

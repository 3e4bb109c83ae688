#include "local/local_cluster.hpp"

#include <algorithm>

#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "commit/commit_metadata.hpp"
#include "replica/changelog_records.hpp"
#include "topology/reach.hpp"

namespace weir::detail {
namespace {

/// An input that is new gets as many partitions as the `saved` ones that it meets.
Partitioning partition_evenly(const Blueprint& blueprint, std::int32_t partitions,
                              const PartitionCounts& saved) {
  if (partitions < 1) throw UsageError{fmt::format("cannot have {} partitions", partitions)};
  PartitionCounts inputs;
  std::map<std::size_t, std::int32_t> known;
  for (const Subtopology& part : blueprint.subtopologies()) {
    for (const std::size_t source : part.sources) {
      if (!blueprint.nodes()[source].is_repartition) inputs[blueprint.topic(source)] = partitions;
      for (const auto& [topic, count] : saved) {
        if (blueprint.reads(source, topic)) inputs[blueprint.topic(source)] = known[source] = count;
      }
    }
  }
  for (const auto& group : blueprint.copartitioned()) {
    const auto old =
        std::ranges::find_if(group, [&](auto source) { return known.contains(source); });
    for (const std::size_t source : group) {
      if (old != group.end() && !known.contains(source))
        inputs[blueprint.topic(source)] = known.at(*old);
    }
  }
  return plan_partitions(blueprint, inputs);
}

RawRecord to_raw(const RecordBuffer::View& record, Headers headers, std::int32_t partition) {
  return {std::optional<std::string>{record.key}, std::optional<std::string>{record.value},
          record.time, std::move(headers),
          partition == any_partition ? std::nullopt : std::optional{partition}};
}

void set_expiries(const Blueprint& blueprint, TaskId task, const CommittedTimes& times,
                  LocalState& state) {
  for (const std::size_t store : blueprint.stores_of(task))
    state.set_expiry(store,
                     times.get(CommittedTimes::Kind::expiry, blueprint.stores()[store].name));
}

}  // namespace

LocalCluster::LocalCluster(const Blueprint& blueprint, const Config& config, Options options,
                           Remains remains)
    : blueprint_{blueprint},
      config_{config},
      options_{std::move(options)},
      remains_{std::move(remains)},
      partitioning_{partition_evenly(blueprint, options_.partitions,
                                     options_.snapshot != nullptr ? options_.snapshot->partitions()
                                                                  : remains_.saved_partitions)},
      globals_{blueprint,           config,          options_.wall_clock, tally_,
               remains_.changelogs, options_.is_test},
      transactions_{std::bind_front(&LocalCluster::route, this),
                    std::bind_front(&LocalCluster::log_changes, this), remains_.committed},
      started_at_{options_.wall_clock()} {
  if (options_.snapshot != nullptr) take_offsets(*options_.snapshot);
  for (const auto& [topic, count] : partitioning_.topics) {
    const std::int32_t before = remains_.partitions.emplace(topic, count).first->second;
    if (before == count) continue;
    throw UsageError{
        fmt::format("{} has {} partitions, but this topology needs {}", topic, before, count)};
  }
  std::map<TaskId, broker::CommittedOffsets> committed;
  for (std::int32_t part = 0; part < std::ssize(partitioning_.tasks); ++part) {
    for (const std::size_t source : blueprint.subtopology(part).sources) {
      const std::string& topic = blueprint.topic(source);
      for (std::int32_t partition = 0; partition < partition_count(topic); ++partition) {
        const broker::CommittedOffset& start = remains_.committed[{topic, partition}];
        readers_[{topic, partition}] = {{part, partition}, start.offset};
        committed[{part, partition}][{topic, partition}] = start;
        slots_.try_emplace({part, partition});
      }
    }
  }
  for (auto& [id, slot] : slots_) {
    for (const std::size_t node : blueprint.subtopology(id.subtopology).nodes) {
      if (blueprint.nodes()[node].kind == NodeKind::sink &&
          blueprint_.is_input(blueprint.topic(node)))
        slot.sinks.push_back(node);
    }
    start(id, slot, committed.at(id));
  }
  for (const auto& [place, position] : remains_.committed) subscribe(place.topic);
  if (const Snapshot* snapshot = std::exchange(options_.snapshot, nullptr)) take_rows(*snapshot);
  for (auto& [id, slot] : slots_) carry_out(slot);
}

/// The topics here start empty.
void LocalCluster::take_offsets(const Snapshot& snapshot) {
  snapshot.check_fits(partitioning_);
  remains_.saved_partitions = snapshot.partitions();
  for (auto& [task, checkpoint] : snapshot.checkpoints(blueprint_)) {
    for (auto& [topic, input] : checkpoint.inputs)
      input = {.partition_time = input.partition_time, .partitioner = input.partitioner};
    remains_.committed.merge(encode(checkpoint, task.partition));
  }
}

void LocalCluster::take_rows(const Snapshot& snapshot) {
  for (const auto& reader : readers_) {
    const TopicPartition& place = reader.first;
    snapshot.read(place, [&](const InputBatch& batch) {
      for (const InputRecord& row : batch.records)
        deliver(place.topic, to_raw({row.key, row.value, row.time}, row.headers, place.partition),
                {});
      return true;
    });
  }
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
    const InputPosition start = committed == remains_.committed.end()
                                    ? InputPosition{}
                                    : decode_checkpoint({*committed}).inputs.at(topic);
    readers_[{topic, id.partition}] = {id, start.offset};
    slot.task->add_input(*source, topic, start);
    slot.task->inputs().back().set_finished();
  }
}

void LocalCluster::fill_table(std::size_t store, std::int32_t partition,
                              const Checkpoint& committed) {
  const auto source = source_of_table(blueprint_, store);
  const std::string& changelog = blueprint_.changelog(store);
  if (!source || !options_.replay || committed.end_of(changelog) ||
      committed.fed_stores.contains(hash_of(changelog)))
    return;
  const auto rows = std::make_shared<RecordBuffer>();
  const std::string& topic = blueprint_.topic(*source);
  const KeyCensus::Input input{blueprint_.group_of(*source), topic, partition,
                               partition_count(topic)};
  const bool is_checked = stores_relying_on(blueprint_, *source).contains(store);
  options_.replay({topic, partition}, [&](const InputRecord& record) {
    if (record.key && is_checked) {
      const KeyCensus::Verdict verdict = census_.see(input, *record.key, *record.key);
      if (!verdict.objection.empty())
        throw Error{
            fmt::format("equal keys do not meet: {}. {}", verdict.objection, verdict.cure())};
    }
    try {
      if (record.key) add_row(blueprint_, store, record, *rows);
    } catch (...) {
      if (is_no_records_fault(std::current_exception()) || !config_.may_leave_out(Stage::decoding))
        throw;
    }
  });
  log_changes(store, partition, rows);
}

void LocalCluster::start(TaskId id, Slot& slot, const broker::CommittedOffsets& committed) {
  Checkpoint checkpoint = decode_checkpoint(committed);
  checkpoint.lineage = remains_.lineage;
  const Subtopology& part = blueprint_.subtopology(id.subtopology);
  slot.state = std::make_unique<LocalState>(blueprint_, part.stores, std::nullopt);
  for (const std::size_t store : part.stores) {
    if (!blueprint_.stores()[store].options.logged) continue;
    fill_table(store, id.partition, checkpoint);
    for (const Changes& changes : remains_.changelogs[{blueprint_.changelog(store), id.partition}])
      slot.state->add(store, changes);
    if (options_.snapshot == nullptr) continue;
    options_.snapshot->read_store(blueprint_, store, id.partition, {}, config_.max_record_bytes,
                                  [&](const Changes& changes) {
                                    log_changes(store, id.partition, changes);
                                    slot.state->add(store, changes);
                                    flush_in_memory(*slot.state);
                                  });
  }
  for (const auto& [topic, input] : checkpoint.inputs) {
    if (input.partitioner && input.partitioner->partitions == partition_count(topic))
      partitioners_[topic] = *input.partitioner;
  }
  set_expiries(blueprint_, id, checkpoint.times, *slot.state);
  flush_in_memory(*slot.state);
  StoreBases bases = slot.state->bases();
  bases.merge(globals_.bases());
  TaskEnvironment environment{blueprint_, config_, options_.wall_clock,
                              [this](const std::string& topic) { return partition_count(topic); },
                              options_.is_test};
  environment.wake = options_.wake;
  environment.census = &census_;
  environment.knows_time_of_day = options_.knows_time_of_day;
  environment.writes_changelogs = options_.is_test;
  slot.runner = std::make_unique<TaskRunner>(environment,
                                             TaskStart{id, std::move(bases), std::move(checkpoint)},
                                             CommitSchedule{{config_.commit_interval}, now_});
  slot.runner->set_limits({.cache_bytes = config_.cache_bytes / slots_.size()});
  slot.task = &slot.runner->task();
  for (InputQueue& input : slot.task->inputs()) input.set_finished();
}

std::int32_t LocalCluster::partition_count(const std::string& topic) const {
  const auto known = partitioning_.topics.find(topic);
  if (known != partitioning_.topics.end()) return known->second;
  const auto pattern = blueprint_.has_patterns() ? blueprint_.pattern_for(topic) : std::nullopt;
  return pattern ? partitioning_.topics.at(blueprint_.topic(*pattern)) : options_.partitions;
}

InputQueue& LocalCluster::queue(const Reader& reader, const std::string& topic) {
  return *std::ranges::find(slots_.at(reader.task).task->inputs(), topic, &InputQueue::topic);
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
  return blueprint_.is_input(topic) || topic == config_.dead_letter_topic ||
         topic == config_.late_topic();
}

bool LocalCluster::is_stocked(const std::string& topic) {
  std::size_t waiting = 0;
  for (auto reader = readers_.find({topic, 0});
       reader != readers_.end() && reader->first.topic == topic; ++reader) {
    const InputQueue& input = queue(reader->second, topic);
    waiting += input.batch_count();
    if (waiting > (input.source().extract_time ? LeapJudge::witnesses : 0)) return true;
  }
  return false;
}

void LocalCluster::write(const std::string& topic, RawRecord record,
                         std::optional<std::int64_t> offset) {
  const std::int32_t count = partition_count(topic);
  const auto known = partitioners_.find(topic);
  const Partitioner partitioner =
      known != partitioners_.end() ? known->second : Partitioner{.partitions = count};
  const std::int32_t partition = record.partition ? *record.partition
                                 : record.key     ? partitioner.partition_of(*record.key)
                                                  : next_unkeyed_[topic]++ % count;
  if (partition < 0 || partition >= count) {
    throw UsageError{fmt::format("{} has no partition {}: it has {}", topic, partition, count)};
  }
  const Timestamp time = record.time ? *record.time : options_.wall_clock();
  record.partition = partition;
  record.time = time;
  options_.observer(topic, record);
  if (!blueprint_.global_stores().empty() &&
      globals_.write({topic, partition},
                     {record.key, record.value, time, 0, true, record.headers})) {
    for (auto& [id, slot] : slots_) slot.task->stores().release();
  }
  if (blueprint_.has_patterns()) subscribe(topic);
  deliver(topic, std::move(record), offset);
}

/// The record has its partition and its time.
void LocalCluster::deliver(const std::string& topic, RawRecord record,
                           std::optional<std::int64_t> offset) {
  const Timestamp time = record.time.value_or(no_time);
  const auto found = readers_.find({topic, record.partition.value_or(0)});
  if (found == readers_.end()) return;
  Reader& reader = found->second;
  reader.next_offset = offset.value_or(reader.next_offset);
  if (config_.idle_after) reader.last_write = options_.wall_clock();
  has_input_ended_ = has_input_ended_ && blueprint_.is_fed_from_within(queue(reader, topic).node());
  const auto owner = std::make_shared<RawRecord>(std::move(record));
  InputBatch batch{{}, owner};
  batch.records.push_back(
      {owner->key, owner->value, time, reader.next_offset++, true, std::move(owner->headers)});
  queue(reader, topic).add(std::move(batch));
}

void LocalCluster::route(const OutputBatch& output) {
  for (std::size_t i = 0; i < output.size(); ++i) {
    const OutputBatch::Route& route = output.route(i);
    write(output.topics()[route.topic],
          to_raw(output.record(i), output.headers(route), route.partition));
  }
}

void LocalCluster::carry_out(Slot& slot) {
  for (;;) {
    TaskRunner::Effects effects = slot.runner->take_effects(now_);
    slot.has_finished_tier = slot.has_finished_tier || effects.finished_tier;
    if (!effects.early_output.empty()) {
      route(effects.early_output);
      slot.runner->on_output_taken(effects.early_output.bytes());
    }
    if (!effects.commit) return;
    const bool was_cut_short = slot.task->is_saturated();
    commit(slot, std::move(*effects.commit));
    if (was_cut_short) slot.task->punctuate(options_.wall_clock());
  }
}

/// Nothing is written between a survey and its news, so records in hand count as seen.
Progress::Input LocalCluster::describe(Task& task, const InputQueue& input) const {
  Timestamp time = task.stream_time();
  for (const InputQueue& each : task.inputs()) {
    if (each.has_head()) time = std::max(time, each.head_time());
  }
  bool is_idle = input.empty();
  if (config_.idle_after && input.watermark().source().is_foreign() && !has_input_ended_) {
    const Reader& reader = readers_.at({input.topic(), input.origin().partition});
    is_idle = is_idle && options_.wall_clock() - reader.last_write.value_or(started_at_) >=
                             *config_.idle_after;
  }
  return {input.watermark().time(), time, is_idle};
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
    carry_out(slot);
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
      carry_out(slot);
      if (random() % 16 == 0 && slot.task->needs_commit()) {
        slot.runner->demand_seal();
        carry_out(slot);
      }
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
    carry_out(slot);
    return true;
  }
  std::pair<const TaskId, Slot>* chosen = nullptr;
  Timestamp earliest = Timestamp::max();
  for (auto& entry : slots_) {
    const auto time = entry.second.task->peek(now);
    // Looking may have made dead letters.
    if (entry.second.task->output().bytes() > 0) carry_out(entry.second);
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
  carry_out(chosen->second);
  return true;
}

void LocalCluster::punctuate() {
  for (auto& [id, slot] : slots_) {
    slot.task->punctuate(options_.wall_clock());
    carry_out(slot);
  }
}

void LocalCluster::advance_idle() {
  if (!config_.idle_advance) return;
  // Upstream first: a task is not idle while what it is to read has yet to be written.
  for (const std::int32_t part : blueprint_.flow_order()) {
    for (auto& [id, slot] : slots_) {
      if (id.subtopology != part) continue;
      slot.task->advance_idle(options_.wall_clock());
      carry_out(slot);
    }
    while (step()) {
    }
  }
}

Timestamp LocalCluster::next_wake() {
  Timestamp wake = Timestamp::max();
  for (auto& [id, slot] : slots_) {
    const auto until_commit = slot.runner->next_commit(now_).time_since_epoch();
    wake = std::min(
        {wake, slot.runner->next_work(), started_at_ + std::chrono::ceil<Duration>(until_commit)});
  }
  return wake;
}

void LocalCluster::log_changes(std::size_t store, std::int32_t partition, const Changes& changes) {
  if (!options_.is_test) return;
  remains_.changelogs[{blueprint_.changelog(store), partition}].push_back(changes);
  for (std::size_t i = 0; i < changes->size(); ++i) {
    Headers headers;
    const RecordBuffer::View logged = to_logged(blueprint_.stores()[store], (*changes)[i], headers);
    options_.observer(blueprint_.changelog(store), to_raw(logged, std::move(headers), partition));
  }
}

void LocalCluster::commit(Slot& slot, CommitRequest request) {
  detail::commit(blueprint_, {&request, 1}, transactions_);
  slot.runner->on_committed(request.checkpoint);
  if (request.seal.number == 0) return;
  for (const auto& [store, changes] : request.seal.changes) slot.state->add(store, changes);
  set_expiries(blueprint_, request.task, request.checkpoint.times, *slot.state);
  flush_in_memory(*slot.state);
  slot.runner->on_durable(request.seal.number);
}

bool LocalCluster::commit(std::optional<std::int32_t> subtopology) {
  bool had_work = false;
  for (auto& [id, slot] : slots_) {
    if (subtopology.value_or(id.subtopology) != id.subtopology) continue;
    if (!slot.task->needs_commit()) continue;
    slot.runner->demand_seal();
    carry_out(slot);
    had_work = true;
  }
  return had_work;
}

void LocalCluster::commit_if_due() {
  const Instant now{options_.wall_clock() - started_at_};
  if (now <= now_) return;
  // Work that has come since their last turn is then due by the earlier time.
  for (auto& [id, slot] : slots_) carry_out(slot);
  now_ = now;
  for (auto& [id, slot] : slots_) carry_out(slot);
}

void LocalCluster::settle() {
  // Upstream first, so that what a commit emits is processed before the next tier commits.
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

bool LocalCluster::finish_tier(std::int32_t subtopology, std::int32_t tier,
                               const std::function<bool()>& wait) {
  if (!await_pending_work(wait)) return false;
  for (auto& [id, slot] : slots_) {
    if (id.subtopology != subtopology) continue;
    slot.has_finished_tier = false;
    slot.runner->finish({tier, true});
    for (carry_out(slot); !slot.has_finished_tier; carry_out(slot)) {
      if (!await_pending_work(wait)) return false;
    }
  }
  return true;
}

void LocalCluster::finish(const std::function<bool()>& wait) {
  has_input_ended_ = true;
  for (std::int32_t tier = 0; tier < blueprint_.time_graph().tier_count(); ++tier) {
    for (const std::int32_t part : blueprint_.flow_order()) {
      if (blueprint_.has_tier(part, tier) && !finish_tier(part, tier, wait)) return;
    }
  }
  // A commit may forward rows to a processor that works elsewhere.
  for (settle(); has_pending_work() && await_pending_work(wait);) settle();
}

LocalCluster::Remains LocalCluster::stop() {
  for (auto& [id, slot] : slots_) slot.task->prepare_to_stop();
  settle();
  for (auto& [id, slot] : slots_) {
    slot.runner->close();
    carry_out(slot);
  }
  close();
  return remains_;
}

void LocalCluster::close() {
  std::exception_ptr first_error;
  for (auto& [id, slot] : slots_) {
    if (!slot.runner) continue;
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
  if (blueprint_.stores().at(store).global_topic) return globals_.view(store);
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

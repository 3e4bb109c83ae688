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

#include "replica/replica.hpp"

#include <algorithm>

#include "base/task_errors.hpp"
#include "replica/changelog_records.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration stall_warning_after = 10s;

}  // namespace

Replica::Replica(const ReplicaEnvironment& environment, std::optional<TaskId> task, Duration gather)
    : environment_{environment},
      stores_{environment.blueprint.stores_of(task)},
      state_{environment.directory.open(environment.blueprint, task, environment.config.log)},
      pace_{gather} {
  for (const std::size_t store : stores_) {
    const StoreSpec& spec = environment.blueprint.stores()[store];
    if (!spec.options.logged && !spec.global_topic) continue;
    const std::string& topic = environment.blueprint.changelog(store);
    const std::int32_t count = task ? 1 : environment.partition_count(topic);
    for (std::int32_t i = 0; i < count; ++i) {
      logs_.emplace_back(environment, *state_, store,
                         TopicPartition{topic, task ? task->partition : i});
    }
  }
  if (!stores_.empty()) ++environment_.local_copies;
}

Replica::~Replica() {
  if (!stores_.empty()) --environment_.local_copies;
  environment_.meter.forget(this);
}

const std::string& Replica::name(const StoreLog& log) const {
  return environment_.blueprint.stores()[log.store].name;
}

std::int64_t Replica::position() const {
  std::int64_t sum = 0;
  for (const StoreLog& log : logs_) sum += log.position();
  return sum;
}

std::vector<TopicPartition> Replica::places() const {
  std::vector<TopicPartition> places;
  places.reserve(logs_.size());
  for (const StoreLog& log : logs_) places.push_back(log.place);
  return places;
}

std::map<NameHash, ChangelogEnd> Replica::ends() const {
  std::map<NameHash, ChangelogEnd> ends;
  for (const StoreLog& log : logs_)
    ends[hash_of(log.place.topic)] = {log.extent.end, log.extent.topic_id};
  return ends;
}

std::vector<RewritePlan> Replica::rewrites() const {
  std::vector<RewritePlan> plans;
  for (const StoreLog& log : logs_) {
    if (log.rewrite) plans.push_back(*log.rewrite);
    if (!log.void_from) continue;
    environment_.config.log.info(
        "{} has records from offset {} to {} that belong to no commit; overwriting them",
        log.place.name(), *log.void_from, log.extent.end);
    plans.push_back({log.store, {log.place, *log.void_from, log.extent.end}});
  }
  return plans;
}

void Replica::set_expiries(const CommittedTimes& times) {
  for (const std::size_t store : stores_) {
    const StoreSpec& spec = environment_.blueprint.stores()[store];
    if (spec.expires())
      state_->set_expiry(store, times.get(CommittedTimes::Kind::expiry, spec.name));
  }
}

bool Replica::awaits_expiry() const {
  return std::ranges::any_of(stores_, [&](std::size_t store) {
    return environment_.blueprint.stores()[store].expires() &&
           state_->metadata(store).clock > millis(state_->expiry(store));
  });
}

void Replica::measure(const LogExtents& extents, const Checkpoint& committed) {
  on_later_commit(committed);
  measured_at_ = environment_.clocks.steady();
  for (StoreLog& log : logs_) {
    log.measure(extents.at(log.place));
    log.rewrite.reset();
    log.is_replaced = false;
    find_void_end(log);
  }
}

Instant Replica::next_measure() const {
  Instant next = Instant::max();
  for (const StoreLog& log : logs_)
    next = std::min<Instant>(
        next, measured_at_ + std::min<Duration>(longest_absence(log.extent) / 3, 24h));
  return next;
}

void Replica::on_later_commit(const Checkpoint& committed) {
  committed_ = committed;
  set_expiries(committed_.times);
}

void Replica::find_void_end(StoreLog& log) const {
  log.void_from.reset();
  const ChangelogEnd end = committed_.end_of(log.place.topic).value_or(ChangelogEnd{});
  // If retention has passed the committed end, what lies beyond is all that is left of the store.
  if (!end.is_void_after || end.offset < log.extent.start || end.offset >= log.extent.end) return;
  // Files of another lineage that lie beyond it show that a topology with other inputs has
  // committed there since.
  const Lineage lineage = state_->metadata().lineage;
  if (lineage == Lineage::none || lineage == committed_.lineage || log.position() <= end.offset)
    log.void_from = end.offset;
}

bool Replica::holds_commit(const StoreLog& log) const {
  const LocalMetadata& files = state_->metadata();
  const auto position = state_->position(log.store, log.place.partition);
  const auto end = committed_.end_of(log.place.topic);
  const auto is_reflected = [&](const auto& input) {
    const auto known = files.input_offsets.find(input.first);
    return known != files.input_offsets.end() && known->second == input.second.offset;
  };
  if (!position || !end || files.lineage != committed_.lineage) return false;
  if (end->is_void_after) return *position == end->offset;
  // Otherwise the end may be one that another program has passed on with later offsets.
  const bool is_end_sure = !committed_.is_outdated && end->topic_id != TopicId::unknown;
  return *position >= end->offset &&
         (is_end_sure || std::ranges::all_of(committed_.inputs, is_reflected));
}

std::optional<std::string> Replica::why_lost(const StoreLog& log) const {
  const ChangelogEnd end = committed_.end_of(log.place.topic).value_or(ChangelogEnd{});
  if (end.offset == 0 || log.is_replaced) return std::nullopt;
  if (end.offset > log.extent.end) {
    return fmt::format("it was committed up to offset {}, but ends at {}", end.offset,
                       log.extent.end);
  }
  if (differ(end.topic_id, log.extent.topic_id)) return "the topic of that name has another id";
  if (log.is_foreign && state_->metadata().lineage == committed_.lineage &&
      state_->metadata(log.store).last_records.at(log.place.partition).offset < end.offset) {
    return "it holds other records than were committed";
  }
  return std::nullopt;
}

bool Replica::has_unsound_changelog() const {
  return std::ranges::any_of(logs_,
                             [&](const StoreLog& log) { return log.void_from || why_lost(log); });
}

bool Replica::settle_lost_changelogs() {
  const Config& config = environment_.config;
  bool has_lost_any = false;
  for (StoreLog& log : logs_) {
    const auto why = why_lost(log);
    if (!why) continue;
    const std::string loss =
        fmt::format("the changelog {} of store '{}' was deleted, re-created or truncated: {}",
                    log.place.name(), name(log), *why);
    const bool can_rewrite = holds_commit(log);
    if (config.lost_state == LostStateAction::skip) {
      config.log.warning("rebuilding store {} without what was lost: {}", name(log), loss);
      state_->reset(log.store);
    } else if (config.lost_state == LostStateAction::rewrite && can_rewrite) {
      config.log.warning("{}. Writing it again from the local copy", loss);
      log.rewrite = {log.store, {log.place, log.extent.start, log.extent.end}, true};
    } else {
      throw Error{fmt::format(
          "{}. No local files were changed. {} lost.state.action=rewrite to write it again from "
          "there, or set lost.state.action=skip to accept the loss",
          loss,
          can_rewrite
              ? "This process has the committed state: set"
              : "This process does not have the committed state: start one that has, alone, with")};
    }
    log.close();
    log.void_from.reset();
    log.is_foreign = false;
    has_lost_any = log.is_replaced = true;
  }
  return has_lost_any;
}

void Replica::rewrite_changelogs() {
  for (StoreLog& log : logs_) {
    log.close();
    log.rewrite = {log.store, {log.place, log.extent.start, log.extent.end}, true};
    log.is_foreign = false;
    log.is_replaced = true;
  }
}

void Replica::fill_from_sources(const std::vector<InputFacts>& inputs) {
  for (StoreLog& log : logs_) {
    const StoreSpec& spec = environment_.blueprint.stores()[log.store];
    const auto& topic = spec.options.source_topic;
    const auto source = std::ranges::find_if(
        inputs, [&](const InputFacts& input) { return input.place.topic == topic; });
    if (source == inputs.end() || !source->committed || source->committed->offset == 0) continue;
    const auto known = committed_.end_of(log.place.topic);
    const bool is_new = lacks(committed_, log.place.topic) &&
                        !committed_.fed_stores.contains(hash_of(log.place.topic)) &&
                        source->committed->partition_time != no_time;
    const bool is_unkept =
        environment_.config.reuses_source_topics && spec.kind == StoreKind::key_value &&
        (committed_.lineage == Lineage::none || (known && committed_.is_outdated));
    if (log.rewrite || (!is_new && !is_unkept)) continue;
    if (known && known->offset > 0 && source->log.start > 0 &&
        environment_.config.lost_state != LostStateAction::skip) {
      throw Error{fmt::format(
          "another program has moved the offsets of store '{}', but {} has lost its records before "
          "offset {}, so the store cannot be filled from it. If Kafka Streams has not run since "
          "Weir did, set topology.optimization=none to keep the changelog. Or set "
          "lost.state.action=skip to accept the loss",
          name(log), source->place.name(), source->log.start)};
    }
    const std::int64_t end = std::min(source->committed->offset, source->log.end);
    environment_.config.log.info("filling {} from {}, up to offset {}", log.place.name(),
                                 source->place.name(), end);
    log.close();
    state_->reset(log.store);
    log.rewrite = {log.store,
                   {log.place, log.extent.start, log.extent.end},
                   false,
                   RewritePlan::Span{source->place, source->log.start, end}};
    log.void_from.reset();
    log.is_foreign = false;
    log.is_replaced = true;
  }
}

void Replica::adopt_lineage(Lineage lineage) {
  if (state_->metadata().lineage == lineage) return;
  if (state_->metadata().lineage != Lineage::none) {
    for (const std::size_t store : stores_) {
      rebuild(store,
              "its changelog or the group's offsets were re-created, reset or restored from a "
              "snapshot");
    }
    state_->forget_input_offsets();
  }
  state_->set_lineage(lineage);
}

void Replica::rebuild(std::size_t store, std::string_view why) {
  for (StoreLog& log : logs_) {
    if (log.store != store) continue;
    log.close();
    log.is_foreign = false;
    log.feed = nullptr;
    // A store that is new here has nothing to lose.
    if (state_->position(store, log.place.partition).value_or(0) == 0) continue;
    environment_.config.log.warning("rebuilding store {} from the start of {}, offset {}: {}",
                                    name(log), log.place.name(), log.extent.start, why);
  }
  feeds_.erase(store);
  state_->reset(store);
}

void Replica::check(StoreLog& log) {
  if (!state_->position(log.store, log.place.partition) || log.rewrite) return;
  // A copy that has all that was committed can have missed no deletion, however old it is. What has
  // been trimmed after it were markers and aborted records.
  const bool is_current = holds_commit(log);
  if (is_current) state_->advance(log.store, log.place.partition, log.extent.start);
  const Timestamp caught_up_at =
      is_current ? environment_.clocks.wall() : state_->metadata(log.store).caught_up_at;
  const std::int64_t position = log.position();
  // No checksum covers a batch's offset.
  const bool has_overrun =
      position > log.extent.end || (log.is_out_of_range() && position >= log.extent.start);
  if (has_overrun && std::exchange(log.overrun_end, log.extent.end) == log.extent.end) {
    throw Error{fmt::format(
        "{} is corrupt on the broker: reading it leads past its end at offset {}. Have a sound "
        "replica lead that partition",
        log.place.name(), log.extent.end)};
  }
  auto why = why_rebuild(position, caught_up_at, log.extent, environment_.clocks.wall());
  if (!why && log.is_out_of_range()) why = "its offset had left the log";
  if (!why && log.void_from && position > *log.void_from)
    why = "it holds changes that belong to no commit";
  if (log.is_foreign) why = "the topic was re-created, and holds other records at the same offsets";
  // Its topic has lost records, whose effects only these files still hold.
  const bool has_lost_input =
      environment_.blueprint.stores()[log.store].global_topic &&
      (log.is_foreign || position < log.extent.start || position > log.extent.end);
  if (why && has_lost_input && position > 0 && !environment_.config.skip_lost_input) {
    throw Error{
        fmt::format("{} has been trimmed or re-created since the global store '{}' read it up to "
                    "offset {}: {}. Its files are kept. Set lost.input.action=skip to fill it "
                    "again from what the topic now holds",
                    log.place.name(), name(log), position, *why)};
  }
  if (why) rebuild(log.store, *why);
}

void Replica::read(bool is_restoring) {
  environment_.meter.forget(this);
  for (StoreLog& log : logs_) check(log);
  for (StoreLog& log : logs_) {
    log.restore_start.reset();
    if (!log.rewrite) start_reading(log, is_restoring);
  }
}

void Replica::start_reading(StoreLog& log, bool is_restoring) {
  if (state_->metadata(log.store).positions.empty()) {
    // An empty store can miss no deletion that was made before it started.
    state_->mark_caught_up(log.store, environment_.clocks.wall());
    const StoreSpec& spec = environment_.blueprint.stores()[log.store];
    if (is_restoring && log.extent.start > 0 && !spec.global_topic &&
        !KeyLayout{spec}.is_segmented()) {
      environment_.config.log.warning("store {} lacks what was deleted from {} before offset {}",
                                      spec.name, log.place.name(), log.extent.start);
    }
  }
  state_->advance(log.store, log.place.partition, log.position());
  if (!log.is_open() || log.is_out_of_range() || log.was_away()) log.open(is_restoring);
  if (!is_restoring) return;
  log.restore_start = std::min(log.position(), log.target());
  report(log, true);
}

void Replica::stop_reading() {
  for (StoreLog& log : logs_) {
    log.close();
    log.restore_start.reset();
  }
}

bool Replica::pump() {
  // Before any entry is there, so that sorted ones can be appended, and fill their pages.
  if (is_in_restore() && state_->is_unanchored() && state_->gathered_bytes() == 0 &&
      !has_reached_ends())
    flush();
  bool has_more = false;
  is_pump_overdue_ = pace_.is_blocked(environment_.clocks.steady());
  for (StoreLog& log : logs_) {
    is_pump_overdue_ = is_pump_overdue_ || !start_feed(log);
    if (!is_pump_overdue_) has_more = log.pump() || has_more;
    if (log.restore_start) report(log, false);
  }
  if (!is_far_behind()) {
    spilling_since_.reset();
  } else if (const bool is_first = !state_->has_spilled();
             is_memory_full() && state_->spill() && is_first) {
    // The spans double, so a crash costs half the work at most, and so does rewriting the files.
    const Instant now = environment_.clocks.steady();
    spilling_since_ = spilling_since_.value_or(now);
    spill_ends_at_ = now + std::clamp<Instant::duration>(now - *spilling_since_, 1min, 1h);
  }
  return has_more;
}

bool Replica::is_in_restore() const {
  return std::ranges::any_of(logs_,
                             [](const StoreLog& log) { return log.restore_start.has_value(); });
}

bool Replica::is_far_behind() const {
  return is_in_restore() || (std::ranges::any_of(logs_, &StoreLog::is_open) &&
                             lag().value_or(0) > environment_.config.acceptable_lag);
}

bool Replica::is_memory_full() const {
  // A copy that is restoring has no task, so it may use the memory of that task's cache.
  const std::size_t share =
      environment_.config.cache_bytes / std::max<std::size_t>(environment_.local_copies, 1);
  const std::size_t limit =
      std::max<std::size_t>(is_in_restore() ? share * 2 / 3 : share / 4, 1U << 20U);
  return state_->gathered_bytes() > (state_->is_unanchored() ? 0 : limit);
}

/// False if the store needs one, and cannot be flushed for it yet.
bool Replica::start_feed(StoreLog& log) {
  if (log.feed != nullptr || !log.is_open() || !environment_.blueprint.stores()[log.store].feed)
    return true;
  if (!flush()) return false;
  log.feed =
      &feeds_
           .try_emplace(log.store, environment_.blueprint, log.store, environment_.config,
                        state_->bases().at(log.store), environment_.clocks.wall, environment_.tally)
           .first->second;
  return true;
}

void Replica::report(StoreLog& log, bool is_first) {
  const Config& config = environment_.config;
  const Instant now = environment_.clocks.steady();
  const std::int64_t start = log.restore_start.value_or(0);
  const std::int64_t end = log.target();
  const std::int64_t reached = std::min(log.position(), end);
  if (reached == end && !log.has_reached_target()) return;
  const Meter::Labels labels{{"store", name(log)},
                             {"partition", std::to_string(log.place.partition)}};
  environment_.meter.set(metric::restored, labels, static_cast<double>(reached - start), this);
  environment_.meter.set(metric::to_restore, labels, static_cast<double>(end - reached), this);
  if (reached == end) {
    log.restore_start.reset();
    if (start < end) {
      config.log.info("restored {} from {}, offsets {} to {}", name(log), log.place.name(), start,
                      end);
    }
  } else if (!is_first && reached == log.reported) {
    if (now - log.reported_at < stall_warning_after) return;
    config.log.warning("the restore of {} is stalled: {} is at offset {} of {}", name(log),
                       log.place.name(), reached, end);
  } else if (!is_first) {
    if (now - log.reported_at < 1s) return;
    config.log.info("restoring {} from {}: offset {} of {}", name(log), log.place.name(), reached,
                    end);
  }
  log.reported = reached;
  log.reported_at = now;
  if (!config.handlers.on_restore) return;
  config.handlers.on_restore(
      {name(log), log.place.topic, log.place.partition, start, reached, end});
}

bool Replica::has_lost_place() const {
  return std::ranges::any_of(logs_, [](const StoreLog& log) {
    return log.is_foreign || log.is_out_of_range() || log.was_away();
  });
}

bool Replica::has_reached_ends() const {
  return std::ranges::all_of(
      logs_, [&](const StoreLog& log) { return log.rewrite || log.has_reached_target(); });
}

void Replica::check_is_at_commit() const {
  for (const StoreLog& log : logs_) {
    if (log.rewrite || std::clamp(log.position(), log.target(),
                                  log.void_from.value_or(INT64_MAX)) == log.position())
      continue;
    throw BrokenInvariant{fmt::format("store '{}' is at offset {} of {}, but its commit is at {}",
                                      name(log), log.position(), log.place.name(), log.target())};
  }
}

std::optional<std::int64_t> Replica::lag() const {
  std::int64_t sum = 0;
  for (const StoreLog& log : logs_) {
    const auto lag = log.lag();
    if (!lag) return std::nullopt;
    sum += *lag;
  }
  return sum;
}

void Replica::add_committed(const Seal& seal, const Checkpoint& checkpoint) {
  state_->set_lineage(checkpoint.lineage);
  for (StoreLog& log : logs_) {
    // Only now is the copy no longer the last one. The next restore reads what was written from it.
    if (std::exchange(log.rewrite, std::nullopt)) state_->reset(log.store);
  }
  if (seal.number == 0) return;
  set_expiries(checkpoint.times);
  for (const auto& [store, changes] : seal.changes) state_->add(store, changes);
  for (const StoreLog& log : logs_) {
    const std::int64_t end = checkpoint.changelogs.at(hash_of(log.place.topic)).offset;
    const RecordBuffer& changes = *seal.changes.at(log.store);
    if (!changes.empty() && end > log.position()) {
      Headers headers;
      const RecordBuffer::View last = to_logged(environment_.blueprint.stores()[log.store],
                                                changes[changes.size() - 1], headers);
      state_->set_last_record(log.store, log.place.partition,
                              Fingerprint::of(end - 1, last.key, last.value));
    }
    state_->advance(log.store, log.place.partition, end);
    state_->mark_caught_up(log.store, environment_.clocks.wall());
  }
}

Instant Replica::flush_due() {
  if (!state_->is_dirty()) return is_pump_overdue_ ? environment_.clocks.steady() : Instant::max();
  pace_.on_change(environment_.clocks.steady());
  const bool is_pressing = is_memory_full();
  if (!is_pressing && state_->has_spilled() && is_far_behind()) return spill_ends_at_;
  // Nobody waits for a part of a restore.
  return pace_.due(is_pressing) + (is_in_restore() && !is_pressing ? 4s : 0s);
}

bool Replica::flush() {
  const Instant began = environment_.clocks.steady();
  const bool is_flushed = state_->flush();
  is_flushed ? pace_.on_flushed(began, environment_.clocks.steady())
             : pace_.on_blocked(environment_.clocks.steady());
  if (!is_flushed) return false;
  for (auto& [store, feed] : feeds_) feed.on_flushed();
  return true;
}

}  // namespace weir::detail

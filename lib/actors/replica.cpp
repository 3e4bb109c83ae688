#include "actors/replica.hpp"

#include <xxhash.h>

#include <algorithm>

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Small enough to stay in the processor's cache while they are copied.
constexpr std::size_t records_a_poll = 512;
constexpr int polls_a_turn = 16;
constexpr Duration stall_warning_after = 10s;

std::uint64_t hash_of(NullableBytes key, NullableBytes value) {
  return XXH64(value.value_or("").data(), size_of(value),
               XXH64(key.value_or("").data(), size_of(key), value ? 1 : 0));
}

}  // namespace

Replica::Replica(Runtime& runtime, const std::vector<std::size_t>& stores,
                 std::optional<std::int32_t> partition, const std::filesystem::path& directory,
                 Duration gather, std::function<void()> wake)
    : runtime_{runtime},
      stores_{stores},
      state_{runtime.blueprint, stores, directory},
      pace_{gather},
      wake_{std::move(wake)} {
  for (const std::size_t store : stores) {
    const StoreSpec& spec = runtime.blueprint.stores()[store];
    if (!spec.options.logged && !spec.global_topic) continue;
    const std::string& topic = runtime.blueprint.changelog(store);
    const std::int32_t count = partition ? 1 : runtime.topics.partitions(topic).value_or(0);
    for (std::int32_t i = 0; i < count; ++i)
      logs_.push_back({store, {topic, partition.value_or(i)}});
  }
  if (!stores.empty()) ++runtime_.local_copies;
}

Replica::~Replica() {
  if (!stores_.empty()) --runtime_.local_copies;
  runtime_.meter.forget(this);
}

const std::string& Replica::name(const Log& log) const {
  return runtime_.blueprint.stores()[log.store].name;
}

std::int64_t Replica::position(const Log& log) const {
  return state_.position(log.store, log.place.partition).value_or(log.extent.start);
}

std::int64_t Replica::position() const {
  std::int64_t sum = 0;
  for (const Log& log : logs_) sum += position(log);
  return sum;
}

std::map<std::string, std::int64_t> Replica::measure_logs() {
  std::vector<TopicPartition> places;
  places.reserve(logs_.size());
  for (const Log& log : logs_) places.push_back(log.place);
  const auto admin = runtime_.clients->admin();
  const auto starts = kafka::list_offsets(*admin, places, kafka::Edge::start, call_timeout);
  const auto ends = kafka::list_offsets(*admin, places, kafka::Edge::end, call_timeout);
  std::map<std::string, std::int64_t> by_topic;
  for (Log& log : logs_) {
    log.extent = {starts.at(log.place), ends.at(log.place)};
    if (const auto life = runtime_.topics.number(log.place.topic, "delete.retention.ms")) {
      log.extent.tombstone_life = Duration{*life};
    }
    by_topic[log.place.topic] = log.extent.end;
  }
  return by_topic;
}

void Replica::adopt_lineage(std::int64_t lineage) {
  if (state_.metadata().lineage == lineage) return;
  if (state_.metadata().lineage != 0) {
    for (const std::size_t store : stores_) {
      rebuild(store, "its changelog or the group's offsets were re-created or reset");
    }
  }
  state_.set_lineage(lineage);
}

void Replica::rebuild(std::size_t store, std::string_view why) {
  for (Log& log : logs_) {
    if (log.store != store) continue;
    log.reader.reset();
    log.is_foreign = false;
    runtime_.config.log.warning("rebuilding store {} from the start of {}, offset {}: {}",
                                name(log), log.place.name(), log.extent.start, why);
  }
  state_.reset(store);
}

void Replica::check(Log& log) {
  const auto position = state_.position(log.store, log.place.partition);
  if (!position) return;
  auto why =
      why_rebuild(*position, state_.metadata(log.store).caught_up_at, log.extent, system_now());
  if (!why && log.reader && log.reader->is_out_of_range()) why = "its offset had left the log";
  if (log.is_foreign) why = "the topic was re-created, and holds other records at the same offsets";
  if (why) rebuild(log.store, *why);
}

void Replica::read(bool is_restoring) {
  runtime_.meter.forget(this);
  for (Log& log : logs_) check(log);
  for (Log& log : logs_) {
    // An empty store can miss no deletion that was made before it started.
    if (state_.metadata(log.store).positions.empty())
      state_.mark_caught_up(log.store, system_now());
    state_.advance(log.store, log.place.partition, position(log));
    if (!log.reader || log.reader->is_out_of_range()) open_reader(log, is_restoring);
    log.restore_start.reset();
    if (!is_restoring) continue;
    log.restore_start = std::min(position(log), log.extent.end);
    report(log, true);
  }
}

void Replica::open_reader(Log& log, bool is_restoring) {
  log.reader.reset();
  log.unverified.reset();
  log.is_foreign = false;
  const auto& last_records = state_.metadata(log.store).last_records;
  const auto last = last_records.find(log.place.partition);
  if (last != last_records.end() && last->second.offset >= log.extent.start)
    log.unverified = last->second;
  const bool is_global = runtime_.blueprint.stores()[log.store].global_topic.has_value();
  if (is_restoring && !is_global && !log.unverified && position(log) >= log.extent.end) return;
  log.reader = std::make_unique<kafka::PartitionReader>(
      runtime_.clients->logs(), log.place, log.unverified ? log.unverified->offset : position(log),
      wake_);
}

void Replica::verify(Log& log, InputBatch& batch) const {
  if (!log.unverified || log.reader->position() <= log.unverified->offset) return;
  // If the record is missing, compaction has taken it, and nothing can be told.
  if (!batch.records.empty() && batch.records[0].offset == log.unverified->offset) {
    log.is_foreign = hash_of(batch.records[0].key, batch.records[0].value) != log.unverified->hash;
  }
  log.unverified.reset();
  std::erase_if(batch.records, [&](const auto& record) { return record.offset < position(log); });
}

void Replica::stop_reading() {
  for (Log& log : logs_) {
    log.reader.reset();
    log.restore_start.reset();
  }
}

bool Replica::pump() {
  bool has_more = false;
  for (Log& log : logs_) {
    if (log.reader && !pace_.is_blocked(steady_now())) has_more = pump(log) || has_more;
    if (log.restore_start) report(log, false);
  }
  return has_more;
}

bool Replica::pump(Log& log) {
  auto changes = std::make_shared<RecordBuffer>();
  for (int poll = 0; poll < polls_a_turn; ++poll) {
    take(log, *changes);
    if (log.is_foreign) return false;
    if (log.reader->is_drained()) break;
  }
  state_.add(log.store, std::move(changes));
  state_.advance(log.store, log.place.partition, log.reader->position());
  if (log.reader->lag() == 0) state_.mark_caught_up(log.store, system_now());
  return !log.reader->is_drained();
}

void Replica::take(Log& log, RecordBuffer& changes) {
  InputBatch batch = log.reader->poll(records_a_poll);
  verify(log, batch);
  if (log.is_foreign || batch.records.empty()) return;
  const InputRecord& last = batch.records.back();
  state_.set_last_record(log.store, log.place.partition,
                         {last.offset, hash_of(last.key, last.value)});
  std::int64_t keyless = 0;
  for (const InputRecord& record : batch.records) {
    if (record.key) {
      changes.add(record.key, record.value, std::max(record.time, Timestamp{}));
    } else {
      ++keyless;
    }
  }
  if (keyless > 0) runtime_.tally.add({0, 0, {{"null key", keyless}}});
}

void Replica::report(Log& log, bool is_first) {
  const Config& config = runtime_.config;
  const Instant now = steady_now();
  const std::int64_t start = log.restore_start.value_or(0);
  const std::int64_t end = log.extent.end;
  const std::int64_t reached = std::min(position(log), end);
  if (reached == end && (log.unverified || log.is_foreign)) return;
  const Meter::Labels labels{{"store", name(log)},
                             {"partition", std::to_string(log.place.partition)}};
  runtime_.meter.set(metric::restored, labels, static_cast<double>(reached - start), this);
  runtime_.meter.set(metric::to_restore, labels, static_cast<double>(end - reached), this);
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
  return std::ranges::any_of(logs_, [](const Log& log) {
    return log.reader && (log.is_foreign || log.reader->is_out_of_range());
  });
}

bool Replica::has_reached_ends() const {
  return std::ranges::all_of(logs_, [&](const Log& log) {
    return !log.unverified && !log.is_foreign && position(log) >= log.extent.end;
  });
}

std::optional<std::int64_t> Replica::lag() const {
  std::int64_t sum = 0;
  for (const Log& log : logs_) {
    const auto lag = log.reader ? log.reader->lag() : std::nullopt;
    if (!lag) return std::nullopt;
    sum += *lag;
  }
  return sum;
}

void Replica::add_committed(const Committed& committed) {
  for (const auto& [store, changes] : committed.seal.changes) state_.add(store, changes);
  for (const Log& log : logs_) {
    const std::int64_t end = committed.changelog_ends.at(log.place.topic);
    const RecordBuffer& changes = *committed.seal.changes.at(log.store);
    if (!changes.empty() && end > position(log)) {
      const RecordBuffer::View last = changes[changes.size() - 1];
      state_.set_last_record(log.store, log.place.partition,
                             {end - 1, hash_of(last.key, last.value)});
    }
    state_.advance(log.store, log.place.partition, end);
    state_.mark_caught_up(log.store, system_now());
  }
}

Instant Replica::flush_due() {
  if (!state_.is_dirty()) return Instant::max();
  pace_.on_change(steady_now());
  // A copy that is restoring has no task, so it may use the memory of that task's cache.
  const bool is_restoring =
      std::ranges::any_of(logs_, [](const Log& log) { return log.restore_start.has_value(); });
  const std::size_t share =
      runtime_.config.cache_bytes / std::max<std::size_t>(runtime_.local_copies, 1);
  const std::size_t limit =
      std::max<std::size_t>(is_restoring ? share * 2 / 3 : share / 4, 1U << 20U);
  const bool is_pressing = state_.gathered_bytes() > (state_.is_unanchored() ? 0 : limit);
  // Nobody waits for a part of a restore.
  return pace_.due(is_pressing) + (is_restoring && !is_pressing ? 4s : 0s);
}

bool Replica::flush() {
  const Instant began = steady_now();
  const bool is_flushed = state_.flush();
  is_flushed ? pace_.on_flushed(began, steady_now()) : pace_.on_blocked(steady_now());
  return is_flushed;
}

}  // namespace weir::detail

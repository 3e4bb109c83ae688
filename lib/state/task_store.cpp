#include "state/task_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "state/cache_scan.hpp"
#include "state/versions.hpp"
#include "weir/detail/typed_store.hpp"

namespace weir::detail {

void check_store_time(Timestamp time) {
  if (millis(time) < 0) throw Error{fmt::format("a store cannot hold the time {}", millis(time))};
}

TaskStore::TaskStore(const StoreSpec& spec, const std::string& changelog, const StoreBase& base,
                     StorageReader& reader, StoreEnvironment& environment)
    : StoreCore{*spec.codecs.key, changelog},
      spec_{spec},
      layout_{spec},
      environment_{environment},
      cache_{spec, changelog, reader, base.table, environment.ledger},
      highest_{base.clock},
      highest_stored_{base.clock},
      expiry_{base.expiry},
      sequence_{base.sequence} {}

void TaskStore::resume(Timestamp floor) {
  floor_ = floor;
  // Windows that no commit covers must not move the clock.
  highest_ = std::min(highest_, millis(std::max(expiry_, environment_.stream_time)));
  before_call_ = {highest_, timers_added_};
}

Timestamp TaskStore::floor() const {
  const std::int64_t clock = std::min(highest_, millis(expiry_));
  if (const auto& life = spec_.options.time_to_live)
    return std::max(
        floor_, saturating_add(std::min(environment_.stream_time, expiry_), Duration{1} - *life));
  if (layout_.is_versioned()) return std::max(floor_, timestamp(clock) - spec_.windows.retention);
  const std::int64_t earliest = layout_.earliest_live(clock);
  return earliest > 0 ? std::max(floor_, timestamp(earliest)) : floor_;
}

Timestamp TaskStore::expiry_now() const {
  if (environment_.is_expiry_deferred) return expiry_;
  // With nothing to wait for, windows that start beyond stream time move the clock too.
  const bool waits =
      watermark_ < environment_.stream_time || environment_.has_rows_past_stream_time;
  return waits ? std::max(expiry_, watermark_) : Timestamp::max();
}

void TaskStore::raise_expiry() {
  const Timestamp reached = std::max(environment_.stream_time, timestamp(highest_));
  expiry_ = std::max(expiry_, std::min(reached, expiry_now()));
}

Timestamp TaskStore::history_start() const {
  return std::max(floor_, timestamp(clock()) - spec_.windows.retention);
}

Timestamp TaskStore::earliest_entry() const {
  const auto& time_to_live = spec_.options.time_to_live;
  if (!time_to_live) return Timestamp::min();
  // Its entries are there until the callback has heard of them.
  if (expiring_) return Timestamp::min();
  return std::max(floor_, saturating_add(std::min(environment_.stream_time, expiry_now()),
                                         Duration{1} - *time_to_live));
}

bool TaskStore::is_live(const CacheEntry& entry) const {
  return entry.is_present() && entry.time >= earliest_entry();
}

bool TaskStore::has_expired(const KeyLayout::Parts& parts) const {
  return layout_.is_segmented() && parts.time < earliest_live();
}

std::string_view TaskStore::local_key(const KeyLayout::Parts& parts) {
  local_key_.clear();
  layout_.append_local(parts, local_key_);
  return local_key_;
}

std::optional<std::string_view> TaskStore::key_to_read(const StoreKey& key) {
  watch(key.bytes);
  if (layout_.is_plain()) return key.bytes;
  check_has_no_duplicates();
  check_has_no_versions();
  const KeyLayout::Parts parts = layout_.parts_of(key);
  if (parts.time < 0 || has_expired(parts)) return std::nullopt;
  return local_key(parts);
}

std::optional<std::string_view> TaskStore::key_to_write(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  if (layout_.is_plain()) return key.bytes;
  check_has_no_versions();
  check_store_time(key.window.start);
  if (key.window.end < key.window.start) throw Error{"a session cannot end before it starts"};
  KeyLayout::Parts parts = layout_.parts_of(key);
  on_time_written(parts.time);
  if (has_expired(parts)) {
    on_expired_write();
    return std::nullopt;
  }
  if (spec_.windows.duplicates) parts.extra = sequence_ = (sequence_ % INT32_MAX) + 1;
  return local_key(parts);
}

void TaskStore::on_time_written(std::int64_t time) {
  highest_stored_ = std::max(highest_stored_, time);
  if (!environment_.has_doubted_times ||
      timestamp(time) <= std::max(environment_.stream_time, watermark_))
    highest_ = std::max(highest_, time);
}

void TaskStore::on_expired_write() {
  ++environment_.expired_writes;
  environment_.on_expired_write(spec_);
}

void TaskStore::check_writable() const {
  if (environment_.is_writable) return;
  throw Error{
      fmt::format("store '{}' can be written only from init, process and callbacks", spec_.name)};
}

void TaskStore::check_has_no_duplicates() const {
  if (!spec_.windows.duplicates) return;
  throw Error{fmt::format("store '{}' keeps duplicates, so use put and fetch", spec_.name)};
}

void TaskStore::check_has_no_versions() const {
  if (!layout_.is_versioned()) return;
  throw Error{
      fmt::format("store '{}' keeps versions, so this handle can only read it", spec_.name)};
}

std::optional<Timestamp> TaskStore::read_as_of(std::string_view key, Timestamp time, void* value) {
  watch(key);
  const auto found = read_version(cache_, key, time, time < history_start(), value);
  if (found && value != nullptr && environment_.verify_serdes)
    cache_.round_trip(local_key({key}), value, value);
  return found;
}

Version TaskStore::write_version(std::string_view key, const void* value,
                                 std::optional<Timestamp> time) {
  check_writable();
  watch(key);
  const Timestamp from = time.value_or(environment_.call_time);
  check_store_time(from);
  if (from < history_start()) {
    on_expired_write();
    return Version::expired;
  }
  on_time_written(millis(from));
  return add_version(cache_, key, value, from);
}

std::optional<Timestamp> TaskStore::read(const StoreKey& key, void* value) {
  if (layout_.is_versioned()) return read_as_of(key.bytes, Timestamp::max(), value);
  const auto local = key_to_read(key);
  if (!local) return std::nullopt;
  CacheEntry& entry = cache_.load(*local);
  if (!is_live(entry)) return std::nullopt;
  if (value != nullptr && environment_.verify_serdes) {
    cache_.round_trip(*local, cache_.value(entry), value);
  } else if (value != nullptr) {
    cache_.codec().copy(cache_.value(entry), value);
  }
  return entry.time;
}

void* TaskStore::write(CacheEntry& entry) {
  entry.state = CacheEntry::State::present;
  entry.time = environment_.call_time;
  if (expiring_) expiring_->written.push_back(&entry);
  return cache_.value(entry);
}

StoreCore::Slot TaskStore::overwrite(const StoreKey& key) {
  const auto local = key_to_write(key);
  if (!local) return {};
  CacheEntry& entry = cache_.touch(*local);
  cache_.will_write(entry);
  return {write(entry), &entry.time};
}

StoreCore::Slot TaskStore::modify(const StoreKey& key) {
  check_has_no_duplicates();
  const auto local = key_to_write(key);
  if (!local) return {};
  CacheEntry& entry = cache_.load(*local);
  cache_.will_write(entry);
  const bool is_new = !is_live(entry);
  const Timestamp previous_time = entry.time;
  void* value = write(entry);
  if (is_new) {
    cache_.codec().reset(value);
  } else if (environment_.verify_serdes) {
    cache_.round_trip(*local, value, value);
  }
  return {value, &entry.time, previous_time, is_new};
}

bool TaskStore::erase(const StoreKey& key) {
  check_writable();
  if (spec_.kind == StoreKind::timer) return timers_.cancel(key.bytes, key.window.start);
  const auto local = key_to_read(key);
  if (!local) return false;
  CacheEntry& entry = cache_.load(*local);
  const bool was_live = is_live(entry);
  if (entry.is_present()) remove(entry, environment_.call_time);
  return was_live;
}

void TaskStore::remove(CacheEntry& entry, Timestamp time) {
  cache_.will_write(entry);
  // The value stays, because a scan may be showing it.
  entry.state = CacheEntry::State::absent;
  entry.time = time;
}

ScanSource TaskStore::scan_source() {
  return {cache_,          layout_,         earliest_entry(),
          earliest_live(), highest_stored_, environment_.verify_serdes};
}

std::unique_ptr<Scan> TaskStore::scan_keys(std::string from, std::optional<std::string> to,
                                           bool reverse) {
  return make_key_scan(scan_source(), {std::move(from), std::move(to), reverse});
}

std::unique_ptr<Scan> TaskStore::scan_windows(const WindowQuery& query) {
  if (query.key) watch(*query.key);
  return make_window_scan(scan_source(), query);
}

std::unique_ptr<Scan> TaskStore::scan_changed() {
  check_has_no_versions();
  return make_changed_scan(scan_source());
}

void TaskStore::set_timer(const StoreKey& timer, const void* value, bool replaces_others) {
  check_writable();
  watch(timer.bytes);
  check_store_time(timer.window.start);
  std::string scratch;
  const NullableBytes bytes =
      value != nullptr ? spec_.timer_value->encode(value, scratch, {key_context().topic}) : "";
  if (replaces_others) timers_.cancel_all(timer.bytes);
  timers_.set(timer.bytes, timer.window.start, bytes.value_or(""));
}

void TaskStore::on_timer(Callback callback) {
  if (callback_) throw Error{fmt::format("timer store '{}' has two callbacks", spec_.name)};
  callback_ = std::move(callback);
}

void TaskStore::call_back(const Timers::Timer& timer) {
  const StoreKey key{timer.key, {timer.time, timer.time}};
  if (!spec_.timer_value) return callback_(key, expiring_ ? expiring_->value.get() : nullptr);
  const ValueBox value{*spec_.timer_value};
  try {
    spec_.timer_value->decode(timer.value, value.get(), {key_context().topic});
  } catch (...) {
    throw_undecodable(spec_.name, "value", timer.key);
  }
  callback_(key, value.get());
}

void TaskStore::on_expiry(Callback callback) {
  on_timer(std::move(callback));
  const Duration life = spec_.options.time_to_live.value_or(Duration::max());
  expiring_ =
      std::make_unique<Expiring>(Expiring{ExpiryQueue{cache_}, life, ValueBox{cache_.codec()}});
}

void TaskStore::decode_key(std::string_view bytes, void* key) const {
  try {
    spec_.codecs.key->decode(bytes, key, key_context());
  } catch (...) {
    throw_undecodable(spec_.name, "key", bytes);
  }
}

std::optional<Timers::Timer> TaskStore::take_timer(Timestamp now) {
  auto timer = expiring_ ? std::nullopt : timers_.take(now);
  if (CacheEntry* entry = expiring_ ? expiring_->queue.take(now - expiring_->life) : nullptr) {
    timer = {std::string{entry->key()}, entry->time + expiring_->life};
    cache_.codec().copy(cache_.value(*entry), expiring_->value.get());
    remove(*entry, timer->time);
  }
  keep();
  return timer;
}

void TaskStore::end_unit(bool is_kept) {
  is_kept ? cache_.merge_unit() : cache_.undo();
  if (!is_kept) std::tie(highest_, timers_added_) = before_units_.back();
  before_units_.pop_back();
}

void TaskStore::keep() {
  if (expiring_) {
    for (const CacheEntry* entry : expiring_->written)
      expiring_->queue.add(entry->time, entry->key());
    expiring_->written.clear();
  }
  cache_.keep();
  before_call_ = {highest_, timers_added_};
}

void TaskStore::undo() {
  if (expiring_) expiring_->written.clear();
  cache_.undo();
  cache_.keep();
  std::tie(highest_, timers_added_) = before_call_;
}

/// Looks at a little more than was written, so the walk keeps up with the store's growth.
void TaskStore::remove_some_expired() {
  CacheScan scan{cache_, {std::exchange(expiry_cursor_, {})}};
  for (std::size_t left = (2 * cache_.dirty().size()) + 256; scan.next(); --left) {
    if (left == 0) {
      expiry_cursor_ = scan.key();
      break;
    }
    if (scan.time() < earliest_entry()) remove(cache_.touch(scan.key()), environment_.stream_time);
  }
  keep();
}

Changes TaskStore::seal(std::size_t max_record_bytes) {
  raise_expiry();
  if (spec_.options.time_to_live && !expiring_) remove_some_expired();
  auto changes = std::make_shared<RecordBuffer>();
  if (layout_.is_versioned()) {
    // Compaction keeps a key's last record, which must be its latest version.
    std::vector<CacheEntry*> versions = cache_.dirty();
    std::ranges::stable_sort(versions, {}, [&](const CacheEntry* version) {
      return layout_.parse_local(version->key(), local_key_).time;
    });
    for (CacheEntry* version : versions) log(*version, max_record_bytes, *changes);
    return changes;
  }
  const std::size_t count = cache_.dirty().size();
  for (std::size_t index = 0; index < count; ++index)
    log(cache_.walk_dirty(index), max_record_bytes, *changes);
  return changes;
}

void TaskStore::log(CacheEntry& entry, std::size_t max_record_bytes, RecordBuffer& changes) {
  const KeyLayout::Parts parts = layout_.parse_local(entry.key(), local_key_);
  // The store's clock is restored from the changelog's keys, erased ones too.
  if ((!layout_.is_segmented() || parts.time < highest_) && cache_.has_come_and_gone(entry)) return;
  std::string_view key = parts.key;
  if (!layout_.is_plain()) {
    changelog_key_.clear();
    layout_.append_changelog(parts, changelog_key_);
    key = changelog_key_;
  }
  const bool is_erasure = layout_.is_versioned() && entry.time == erasure_time;
  NullableBytes value;
  try {
    if (entry.is_present() && !is_erasure) value = cache_.encode(cache_.value(entry));
  } catch (const std::exception& error) {
    throw Error{fmt::format("store '{}' cannot encode the value of key {}: {}", spec_.name,
                            in_quotes(parts.key), error.what())};
  }
  if (spec_.options.logged && key.size() + size_of(value) + record_overhead > max_record_bytes) {
    throw Error{fmt::format(
        "store '{}': key {} has a value of {} bytes, too large for a changelog record of at most "
        "{}; raise producer.message.max.bytes and topic.max.message.bytes, and max.message.bytes "
        "on the changelog if it exists",
        spec_.name, in_quotes(parts.key), size_of(value), max_record_bytes)};
  }
  if (value) cache_.weigh(entry, value->size());
  changes.add(key, value, is_erasure ? timestamp(parts.time) : entry.time);
}

void TaskStore::on_durable() {
  cache_.on_durable();
  if (environment_.verify_serdes) {
    cache_.forget();
  } else {
    cache_.sweep(layout_.expired_below(clock()));
  }
}

}  // namespace weir::detail

#include "state/task_store.hpp"

#include <fmt/core.h>

#include "base/stored_data_error.hpp"
#include "base/text.hpp"
#include "state/kinds/collection_kind.hpp"
#include "state/kinds/timer_kind.hpp"
#include "state/kinds/versioned_kind.hpp"
#include "state/kinds/windowed_kind.hpp"
#include "weir/detail/typed_store.hpp"

namespace weir::detail {

void check_store_time(Timestamp time) {
  if (millis(time) < 0) throw Error{fmt::format("a store cannot hold the time {}", millis(time))};
}

std::unique_ptr<TaskStore> TaskStore::make(const StoreMaterials& materials) {
  switch (materials.spec.kind) {
    case StoreKind::key_value: break;
    case StoreKind::window:
    case StoreKind::session: return std::make_unique<WindowedKind>(materials);
    case StoreKind::timer: return std::make_unique<TimerKind>(materials);
    case StoreKind::versioned: return std::make_unique<VersionedKind>(materials);
    case StoreKind::map:
    case StoreKind::list: return std::make_unique<CollectionKind>(materials);
  }
  return std::make_unique<KeyValueKind>(materials);
}

TaskStore::TaskStore(const StoreMaterials& materials)
    : StoreCore{materials.spec.name, *materials.spec.codecs.key, materials.spec.subkey.get(),
                materials.changelog},
      spec_{materials.spec},
      layout_{spec_},
      environment_{materials.environment},
      cache_{spec_, materials.changelog, materials.reader, materials.base.table,
             environment_.ledger},
      clock_{environment_, materials.base.clock, materials.base.expiry},
      splitter_{materials.base.large_values} {}

void TaskStore::resume(Timestamp floor) {
  if (const auto torn = splitter_.torn_key()) {
    throw StoredDataError{
        fmt::format("the changelog of store '{}' has lost a part of the large value of key {}. "
                    "Give the store a "
                    "new name to start empty",
                    spec_.name, in_quotes(*torn))};
  }
  clock_.resume(floor);
  before_call_ = {clock_.highest, timers_added_};
}

std::string_view TaskStore::local_key(const KeyLayout::Parts& parts) {
  local_key_.clear();
  layout_.append_local(parts, local_key_);
  return local_key_;
}

void TaskStore::on_expired_write() {
  ++environment_.expired_writes;
  environment_.on_expired_write(spec_);
}

void TaskStore::throw_unwritable() const {
  throw Error{
      fmt::format("store '{}' can be written only from init, process and callbacks", spec_.name)};
}

void TaskStore::set_callback(Callback callback) {
  if (callback_) throw Error{fmt::format("timer store '{}' has two callbacks", spec_.name)};
  callback_ = std::move(callback);
}

std::optional<Timestamp> TaskStore::read_entry(std::string_view local, void* value,
                                               Timestamp earliest) {
  CacheEntry& entry = cache_.load(local);
  if (!entry.is_present() || entry.time < earliest) return std::nullopt;
  if (value != nullptr && environment_.verify_serdes) {
    cache_.round_trip(local, cache_.value(entry), value);
  } else if (value != nullptr) {
    cache_.codec().copy(cache_.value(entry), value);
  }
  return entry.time;
}

StoreCore::Slot TaskStore::overwrite_entry(CacheEntry& entry) {
  cache_.will_write(entry);
  entry.state = CacheEntry::State::present;
  entry.time = environment_.call_time;
  return {cache_.value(entry), &entry.time};
}

StoreCore::Slot TaskStore::modify_entry(CacheEntry& entry, Timestamp earliest) {
  const bool is_new = !entry.is_present() || entry.time < earliest;
  const Timestamp previous_time = entry.time;
  void* value = overwrite_entry(entry).value;
  if (is_new) {
    cache_.codec().reset(value);
  } else if (environment_.verify_serdes) {
    cache_.round_trip(entry.key(), value, value);
  }
  return {value, &entry.time, previous_time, is_new};
}

bool TaskStore::erase_entry(std::string_view local, Timestamp earliest) {
  CacheEntry& entry = cache_.load(local);
  if (!entry.is_present()) return false;
  const bool was_live = entry.time >= earliest;
  remove(cache_, entry, environment_.call_time);
  return was_live;
}

void TaskStore::remove(Cache& cache, CacheEntry& entry, Timestamp time) {
  cache.will_write(entry);
  // The value stays, because a scan may be showing it.
  entry.state = CacheEntry::State::absent;
  entry.time = time;
}

ScanSource TaskStore::scan_source() { return {cache_, layout_, environment_.verify_serdes}; }

void TaskStore::end_unit(bool is_kept) {
  for (Cache* cache : caches_) is_kept ? cache->merge_unit() : cache->undo();
  if (!is_kept) std::tie(clock_.highest, timers_added_) = before_units_.back();
  before_units_.pop_back();
}

void TaskStore::keep() {
  if (spec_.options.time_to_live) on_call_end(true);
  for (Cache* cache : caches_) cache->keep();
  before_call_ = {clock_.highest, timers_added_};
}

void TaskStore::undo() {
  on_call_end(false);
  for (Cache* cache : caches_) {
    cache->undo();
    cache->keep();
  }
  std::tie(clock_.highest, timers_added_) = before_call_;
}

Changes TaskStore::seal(std::size_t max_record_bytes) {
  max_record_bytes_ = spec_.options.logged ? max_record_bytes : SIZE_MAX;
  clock_.raise_expiry();
  before_seal();
  auto changes = std::make_shared<RecordBuffer>();
  for (Cache* cache : caches_) log_dirty(*cache, *changes);
  return changes;
}

void TaskStore::log_dirty(Cache& cache, RecordBuffer& changes) {
  const std::size_t count = cache.dirty().size();
  for (std::size_t index = 0; index < count; ++index) log(cache, cache.walk_dirty(index), changes);
}

void TaskStore::log(Cache& cache, CacheEntry& entry, RecordBuffer& changes) {
  const KeyLayout::Parts parts = layout_.parse_local(entry.key(), local_key_);
  // The store's clock is restored from the changelog's keys, erased ones too.
  if ((!layout_.is_segmented() || parts.time < clock_.highest) && cache.has_come_and_gone(entry))
    return;
  std::string_view key = entry.key();
  if (!layout_.has_one_form()) {
    changelog_key_.clear();
    layout_.append_changelog(parts, changelog_key_);
    key = changelog_key_;
  }
  const bool is_erasure = layout_.is_versioned() && entry.time == erasure_time;
  try {
    NullableBytes value;
    if (entry.is_present() && !is_erasure) value = cache.encode(cache.value(entry));
    if (value) cache.weigh(entry, value->size());
    splitter_.add({key, value, is_erasure ? timestamp(parts.time) : entry.time}, max_record_bytes_,
                  changes);
  } catch (const std::exception& error) {
    throw Error{fmt::format("store '{}' cannot encode the value of key {}: {}", spec_.name,
                            in_quotes(parts.key), error.what())};
  }
}

void TaskStore::on_durable() {
  for (Cache* cache : caches_) {
    cache->on_durable();
    environment_.verify_serdes ? cache->forget()
                               : cache->sweep(layout_.expired_below(clock_.now()));
  }
  splitter_.forget_expired(layout_, clock_.settled());
}

}  // namespace weir::detail

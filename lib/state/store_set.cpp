#include "state/store_set.hpp"

#include <algorithm>

namespace weir::detail {

StoreSet::StoreSet(const Blueprint& blueprint, const StoreBases& bases, bool verify_serdes) {
  environment_.verify_serdes = verify_serdes;
  for (const auto& [index, base] : bases) {
    Source& source = sources_[base.storage.get()];
    if (!source.reader) source = {base.storage, base.storage->reader()};
    const StoreSpec& spec = blueprint.stores()[index];
    stores_[index] =
        TaskStore::make({spec, blueprint.serde_topic(index), base, *source.reader, environment_});
    if (spec.global_topic) continue;
    own_stores_.push_back(stores_[index].get());
    const std::vector<Cache*>& caches = stores_[index]->caches();
    own_caches_.insert(own_caches_.end(), caches.begin(), caches.end());
    if (KeyLayout{spec}.is_plain()) keyed_caches_.push_back(caches.front());
  }
}

void StoreSet::resume(Timestamp stream_time,
                      const std::function<Timestamp(const std::string&)>& floor_of) {
  environment_.stream_time = stream_time;
  for (TaskStore* store : own_stores_) store->resume(floor_of(store->spec().name));
  look_for_chores();
  // That look is no sign that further scans will come.
  for (Cache* cache : own_caches_) cache->drop_index();
}

void StoreSet::look_for_chores() {
  has_chores_ = std::ranges::any_of(own_stores_, &TaskStore::has_chores);
  is_migrating_ = std::ranges::any_of(own_stores_, &TaskStore::is_migrating);
}

void StoreSet::expect(std::span<const InputRecord> records) const {
  if (keyed_caches_.empty()) return;
  std::array<EntryTable::Hash, most_expected> room{};
  const std::span hashes{room.data(), std::min(records.size(), room.size())};
  for (std::size_t i = 0; i < hashes.size(); ++i) prefetch(records[i].key.value_or("").data());
  for (std::size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = EntryTable::hash(records[i].key.value_or(""));
  for (const Cache* cache : keyed_caches_) cache->expect(hashes);
}

void StoreSet::keep() {
  environment_.ledger.has_skipped_copy = false;
  for (TaskStore* store : own_stores_) store->keep();
  ++environment_.ledger.call;
  if (environment_.ledger.bytes > limit_) evict();
}

void StoreSet::undo() {
  for (TaskStore* store : own_stores_) store->undo();
  ++environment_.ledger.call;
}

void StoreSet::begin_unit() {
  ++environment_.ledger.depth;
  for (TaskStore* store : own_stores_) store->begin_unit();
}

void StoreSet::end_unit(bool is_kept) {
  for (TaskStore* store : own_stores_) store->end_unit(is_kept);
  --environment_.ledger.depth;
}

void StoreSet::evict() {
  const CacheLedger& ledger = environment_.ledger;
  // Evicting a sixteenth at a time keeps the search for victims off most records.
  const std::size_t slack = limit_ / 16;
  const std::size_t evictable = ledger.bytes - ledger.pending_bytes;
  if (evictable <= slack) return;
  const double share = static_cast<double>(std::min(evictable, ledger.bytes - limit_ + slack)) /
                       static_cast<double>(ledger.bytes);
  for (const auto& [index, store] : stores_) {
    for (Cache* cache : store->caches())
      cache->evict(static_cast<std::size_t>(share * static_cast<double>(cache->bytes())) + 1);
  }
}

void StoreSet::release() {
  // A global store changes beneath the task, so what was read of it is good for one run only.
  for (const auto& [index, store] : stores_) {
    if (store->spec().global_topic) store->caches().front()->forget();
  }
  for (const auto& [storage, source] : sources_) source.reader->release();
  ++environment_.ledger.call;
}

bool StoreSet::has_writes() const {
  return std::ranges::any_of(own_caches_,
                             [](const Cache* cache) { return !cache->dirty().empty(); });
}

SealedChanges StoreSet::seal(std::size_t max_record_bytes) {
  SealedChanges changes;
  std::size_t bytes = 0;
  for (const auto& [index, store] : stores_) {
    if (store->spec().global_topic) continue;
    store->do_chores(!is_half_full());
    changes[index] = store->seal(max_record_bytes);
    bytes += changes[index]->bytes();
  }
  look_for_chores();
  if (bytes > 0) frozen_.emplace_back(environment_.ledger.open_seal, bytes);
  frozen_bytes_ += bytes;
  ++environment_.ledger.open_seal;
  for (Cache* cache : own_caches_) cache->on_sealed();
  return changes;
}

void StoreSet::on_durable(std::uint64_t seal) {
  release();
  environment_.ledger.durable_seal = std::max(environment_.ledger.durable_seal, seal);
  for (; !frozen_.empty() && frozen_.front().first <= seal; frozen_.pop_front()) {
    frozen_bytes_ -= frozen_.front().second;
  }
  for (TaskStore* store : own_stores_) store->on_durable();
  if (environment_.ledger.bytes > limit_) evict();
}

}  // namespace weir::detail

#include "state/kinds/key_value_kind.hpp"

namespace weir::detail {

Timestamp KeyValueKind::earliest_at(Timestamp expiry) const {
  const Duration life = spec_.options.time_to_live.value_or(Duration::max());
  return std::max(clock_.floor(),
                  saturating_add(std::min(environment_.stream_time, expiry), Duration{1} - life));
}

Timestamp KeyValueKind::floor() const { return earliest_at(clock_.expiry()); }

Timestamp KeyValueKind::earliest_entry() const {
  if (!spec_.options.time_to_live || expiring_) return Timestamp::min();
  return earliest_at(clock_.expiry_now());
}

std::optional<Timestamp> KeyValueKind::read(const StoreKey& key, void* value) {
  watch(key.bytes);
  return read_entry(key.bytes, value, earliest_entry());
}

StoreCore::Slot KeyValueKind::overwrite(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  return overwrite_entry(note(cache_.touch(key.bytes)));
}

StoreCore::Slot KeyValueKind::modify(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  return modify_entry(note(cache_.load(key.bytes)), earliest_entry());
}

bool KeyValueKind::erase(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  return erase_entry(key.bytes, earliest_entry());
}

ScanSource KeyValueKind::scan_source() {
  return {cache_, layout_, environment_.verify_serdes, earliest_entry()};
}

std::unique_ptr<Scan> KeyValueKind::scan_keys(const std::string& from, const Bound& to,
                                              bool reverse) {
  return make_key_scan(scan_source(), {from, to, reverse});
}

void KeyValueKind::on_expiry(const Callback& callback) {
  set_callback(callback);
  if (!expiring_) expire_by_timers({});
}

void KeyValueKind::expire_by_timers(KeyRange range) {
  expiring_ = std::make_unique<Expiring>(
      Expiring{ExpiryQueue{cache_, std::move(range)},
               spec_.options.time_to_live.value_or(Duration::max()), ValueBox{cache_.codec()}});
}

Timestamp KeyValueKind::earliest_timer() const {
  return expiring_ ? saturating_add(expiring_->queue.earliest(), expiring_->life)
                   : Timestamp::max();
}

std::optional<Timers::Timer> KeyValueKind::take_timer(Timestamp now) {
  std::optional<Timers::Timer> timer;
  if (CacheEntry* entry = expiring_->queue.take(now - expiring_->life)) {
    std::string scratch;
    const KeyLayout::Parts parts = layout_.parse_local(entry->key(), scratch);
    const Timestamp time = entry->time + expiring_->life;
    if (callback_) cache_.codec().copy(cache_.value(*entry), expiring_->value.get());
    remove(cache_, *entry, time);
    if (on_expired(parts, time)) timer = {std::string{parts.key}, time, std::string{parts.subkey}};
  }
  keep();
  return timer;
}

void KeyValueKind::call_back(const Timers::Timer& timer) {
  if (callback_)
    callback_({timer.key, {timer.time, timer.time}, timer.value}, expiring_->value.get());
}

void KeyValueKind::on_call_end(bool is_kept) {
  if (!expiring_) return;
  for (const CacheEntry* entry : expiring_->written) {
    if (is_kept) expiring_->queue.add(entry->time, entry->key());
  }
  expiring_->written.clear();
}

/// Looks at a little more than was written, so the walk keeps up with the store's growth.
void KeyValueKind::before_seal() {
  if (!spec_.options.time_to_live || expiring_) return;
  CacheScan scan{cache_, {std::exchange(expiry_cursor_, {})}};
  for (std::size_t left = (2 * cache_.dirty().size()) + 256; scan.next(); --left) {
    if (left == 0) {
      expiry_cursor_ = scan.key();
      break;
    }
    if (scan.time() < earliest_entry())
      remove(cache_, cache_.touch(scan.key()), environment_.stream_time);
  }
  keep();
}

}  // namespace weir::detail

#include "state/kinds/versioned_kind.hpp"

#include <fmt/core.h>

#include "weir/detail/big_endian.hpp"
#include "weir/detail/typed_store.hpp"

namespace weir::detail {
namespace {

/// A key's versions up to a time, the latest first.
KeyRange back_from(std::string_view key, Timestamp time) {
  const std::string versions = KeyLayout::versions_of(key);
  std::string end = versions;
  append_big_endian(static_cast<std::uint64_t>(millis(time)) + 1, end);
  return {versions, std::move(end), true};
}

}  // namespace

void VersionedKind::throw_read_only() const {
  throw Error{
      fmt::format("store '{}' keeps versions, so this handle can only read it", spec_.name)};
}

std::optional<Timestamp> VersionedKind::read_as_of(std::string_view key, Timestamp time,
                                                   void* value) {
  watch(key);
  if (time < Timestamp{}) return std::nullopt;
  // Before the history, a version that has a successor is not found.
  const bool is_only_latest = time < history_start(clock_.now());
  CacheScan scan{cache_, back_from(key, is_only_latest ? Timestamp::max() : time)};
  if (!scan.next() || scan.time() == erasure_time || scan.time() > time) return std::nullopt;
  if (value != nullptr) cache_.codec().copy(scan.value(), value);
  if (value != nullptr && environment_.verify_serdes) cache_.round_trip(scan.key(), value, value);
  return scan.time();
}

void VersionedKind::write(CacheEntry& entry, const void* value, Timestamp time) {
  const Slot slot = overwrite_entry(entry);
  *slot.time = value != nullptr ? time : erasure_time;
  if (value != nullptr) cache_.codec().copy(value, slot.value);
}

Version VersionedKind::write_version(std::string_view key, const void* value,
                                     std::optional<Timestamp> time) {
  check_writable();
  watch(key);
  const Timestamp from = time.value_or(environment_.call_time);
  check_store_time(from);
  if (from < history_start(clock_.now())) {
    on_expired_write();
    return Version::expired;
  }
  clock_.on_time_written(millis(from));
  CacheEntry& entry = cache_.touch(local_key({key, millis(from)}));
  write(entry, value, from);
  CacheScan latest{cache_, back_from(key, Timestamp::max())};
  if (!latest.next() || latest.key() == entry.key()) return Version::latest;
  // Compaction keeps a key's last record, so the latest version is logged again behind this one.
  if (latest.time() == erasure_time) {
    write(cache_.touch(latest.key()), nullptr, {});
  } else {
    cache_.will_write(cache_.load(latest.key()));
  }
  return Version::earlier;
}

/// Compaction keeps a key's last record, which must be its latest version.
void VersionedKind::log_dirty(Cache& cache, RecordBuffer& changes) {
  std::vector<CacheEntry*> versions = cache.dirty();
  std::string scratch;
  std::ranges::stable_sort(versions, {}, [&](const CacheEntry* version) {
    return layout_.parse_local(version->key(), scratch).time;
  });
  for (CacheEntry* version : versions) log(cache, *version, changes);
}

}  // namespace weir::detail

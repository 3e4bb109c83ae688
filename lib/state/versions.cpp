#include "state/versions.hpp"

#include "base/clock.hpp"
#include "state/cache_scan.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

std::string local_key(std::string versions, std::uint64_t time) {
  append_big_endian(time, versions);
  return versions;
}

/// A key's versions up to a time, the latest first.
KeyRange back_from(const std::string& versions, Timestamp time) {
  return {versions, local_key(versions, static_cast<std::uint64_t>(millis(time)) + 1), true};
}

void write(Cache& cache, CacheEntry& entry, const void* value, Timestamp time) {
  cache.will_write(entry);
  entry.state = CacheEntry::State::present;
  entry.time = value != nullptr ? time : erasure_time;
  if (value != nullptr) cache.codec().copy(value, cache.value(entry));
}

}  // namespace

std::optional<Timestamp> read_version(Cache& cache, std::string_view key, Timestamp as_of,
                                      bool is_only_latest, void* value) {
  if (as_of < Timestamp{}) return std::nullopt;
  CacheScan scan{cache,
                 back_from(KeyLayout::versions_of(key), is_only_latest ? Timestamp::max() : as_of)};
  if (!scan.next() || scan.time() == erasure_time || scan.time() > as_of) return std::nullopt;
  if (value != nullptr) cache.codec().copy(scan.value(), value);
  return scan.time();
}

Version add_version(Cache& cache, std::string_view key, const void* value, Timestamp time) {
  const std::string versions = KeyLayout::versions_of(key);
  const std::string local = local_key(versions, static_cast<std::uint64_t>(millis(time)));
  write(cache, cache.touch(local), value, time);
  CacheScan latest{cache, back_from(versions, Timestamp::max())};
  if (!latest.next() || latest.key() == local) return Version::latest;
  // Compaction keeps a key's last record, so the latest version is logged again behind this one.
  if (latest.time() == erasure_time) {
    write(cache, cache.touch(latest.key()), nullptr, {});
  } else {
    cache.will_write(cache.load(latest.key()));
  }
  return Version::earlier;
}

}  // namespace weir::detail

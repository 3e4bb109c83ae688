#include "state/kinds/windowed_kind.hpp"

#include <fmt/core.h>

#include "weir/detail/typed_store.hpp"

namespace weir::detail {

Timestamp WindowedKind::floor() const {
  const std::int64_t earliest = layout_.earliest_live(clock_.settled());
  return earliest > 0 ? std::max(clock_.floor(), timestamp(earliest)) : clock_.floor();
}

void WindowedKind::check_has_no_duplicates() const {
  if (!spec_.windows.duplicates) return;
  throw Error{fmt::format("store '{}' keeps duplicates, so use put and fetch", spec_.name)};
}

std::optional<std::string_view> WindowedKind::key_to_read(const StoreKey& key) {
  watch(key.bytes);
  check_has_no_duplicates();
  const KeyLayout::Parts parts = layout_.parts_of(key);
  if (parts.time < earliest_live()) return std::nullopt;
  return local_key(parts);
}

std::optional<std::string_view> WindowedKind::key_to_write(const StoreKey& key) {
  check_writable();
  watch(key.bytes);
  check_store_time(key.window.start);
  if (key.window.end < key.window.start) throw Error{"a session cannot end before it starts"};
  KeyLayout::Parts parts = layout_.parts_of(key);
  highest_stored_ = std::max(highest_stored_, parts.time);
  clock_.on_time_written(parts.time);
  if (parts.time < earliest_live()) {
    on_expired_write();
    return std::nullopt;
  }
  if (spec_.windows.duplicates) parts.extra = sequence_ = (sequence_ % INT32_MAX) + 1;
  return local_key(parts);
}

std::optional<Timestamp> WindowedKind::read(const StoreKey& key, void* value) {
  const auto local = key_to_read(key);
  return local ? read_entry(*local, value) : std::nullopt;
}

StoreCore::Slot WindowedKind::overwrite(const StoreKey& key) {
  const auto local = key_to_write(key);
  return local ? overwrite_entry(cache_.touch(*local)) : Slot{};
}

StoreCore::Slot WindowedKind::modify(const StoreKey& key) {
  check_has_no_duplicates();
  const auto local = key_to_write(key);
  return local ? modify_entry(cache_.load(*local)) : Slot{};
}

bool WindowedKind::erase(const StoreKey& key) {
  check_writable();
  const auto local = key_to_read(key);
  return local && erase_entry(*local);
}

ScanSource WindowedKind::scan_source() {
  return {cache_,           layout_,         environment_.verify_serdes,
          Timestamp::min(), earliest_live(), highest_stored_};
}

std::unique_ptr<Scan> WindowedKind::scan_windows(const WindowQuery& query) {
  if (query.key) watch(*query.key);
  return make_window_scan(scan_source(), query);
}

}  // namespace weir::detail

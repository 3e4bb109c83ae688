#pragma once

#include "state/task_store.hpp"

namespace weir::detail {

/// An entry for each key and time.
class VersionedKind final : public TaskStore {
 public:
  explicit VersionedKind(const StoreMaterials& materials) : TaskStore{materials} {}

  std::optional<Timestamp> read(const StoreKey& key, void* value) override {
    return read_as_of(key.bytes, Timestamp::max(), value);
  }
  std::optional<Timestamp> read_as_of(std::string_view key, Timestamp time, void* value) override;
  Version write_version(std::string_view key, const void* value,
                        std::optional<Timestamp> time) override;
  std::unique_ptr<Scan> scan_keys(const std::string& from, const Bound& to, bool reverse) override {
    return make_latest_versions_scan(scan_source(), {from, to, reverse});
  }
  // A table gives out a KeyValueStore, whatever it keeps.
  Slot overwrite(const StoreKey& /*key*/) override { throw_read_only(); }
  Slot modify(const StoreKey& /*key*/) override { throw_read_only(); }
  bool erase(const StoreKey& /*key*/) override { throw_read_only(); }
  std::unique_ptr<Scan> scan_changed() override { throw_read_only(); }

  [[nodiscard]] Timestamp floor() const override { return history_start(clock_.settled()); }

 private:
  [[nodiscard]] Timestamp history_start(std::int64_t clock) const {
    return std::max(clock_.floor(), timestamp(clock) - spec_.windows.retention);
  }
  [[noreturn]] void throw_read_only() const;
  void write(CacheEntry& entry, const void* value, Timestamp time);
  void log_dirty(Cache& cache, RecordBuffer& changes) override;
};

}  // namespace weir::detail

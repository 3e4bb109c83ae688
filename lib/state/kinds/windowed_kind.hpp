#pragma once

#include "state/task_store.hpp"

namespace weir::detail {

/// An entry for each key and window, or key and session.
class WindowedKind final : public TaskStore {
 public:
  explicit WindowedKind(const StoreMaterials& materials)
      : TaskStore{materials},
        highest_stored_{materials.base.clock},
        sequence_{materials.base.sequence} {}

  std::optional<Timestamp> read(const StoreKey& key, void* value) override;
  Slot overwrite(const StoreKey& key) override;
  Slot modify(const StoreKey& key) override;
  bool erase(const StoreKey& key) override;
  std::unique_ptr<Scan> scan_windows(const WindowQuery& query) override;
  [[nodiscard]] Timestamp floor() const override;

 private:
  [[nodiscard]] std::int64_t earliest_live() const {
    return std::max(layout_.earliest_live(clock_.now()), millis(clock_.floor()));
  }
  [[nodiscard]] ScanSource scan_source() override;
  /// These are empty if the window has expired.
  std::optional<std::string_view> key_to_read(const StoreKey& key);
  std::optional<std::string_view> key_to_write(const StoreKey& key);
  void check_has_no_duplicates() const;

  /// That of any entry, which a scan must reach.
  std::int64_t highest_stored_;
  std::int32_t sequence_;
};

}  // namespace weir::detail

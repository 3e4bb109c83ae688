#pragma once

#include <functional>
#include <optional>
#include <string>

#include "state/cache.hpp"
#include "state/key_layout.hpp"
#include "state/local_state.hpp"
#include "state/store_scans.hpp"
#include "weir/detail/store_core.hpp"

namespace weir::detail {

/// What a task tells its stores, and what they tell it.
struct StoreEnvironment {
  CacheLedger ledger;
  Timestamp call_time;
  Timestamp stream_time = no_time;
  /// False outside the processors' calls, and in `close`.
  bool is_writable = false;
  /// Pass each value that is read through its serde, as a restart would.
  bool verify_serdes = false;
  std::int64_t expired_writes = 0;
};

/// One task's part of one store: the rules of its kind, over a cache.
class TaskStore final : public StoreCore {
 public:
  struct Timer {
    std::string key;
    Timestamp time;
  };

  TaskStore(const StoreSpec& spec, const std::string& changelog, const StoreBase& base,
            StorageReader& reader, StoreEnvironment& environment);

  std::optional<Timestamp> read(const StoreKey& key, void* value) override;
  Slot overwrite(const StoreKey& key) override;
  Slot modify(const StoreKey& key) override;
  bool erase(const StoreKey& key) override;
  std::unique_ptr<Scan> scan_keys(std::string from, std::optional<std::string> to,
                                  bool reverse) override;
  std::unique_ptr<Scan> scan_windows(const WindowQuery& query) override;
  std::unique_ptr<Scan> scan_changed() override;
  void on_timer(std::function<void(const StoreKey&)> callback) override;
  void decode_key(std::string_view bytes, void* key) const override;

  /// No timer is due before this.
  [[nodiscard]] Timestamp earliest_timer() const { return earliest_timer_; }
  /// Removes the first timer if it is due.
  std::optional<Timer> take_timer(Timestamp now);
  [[nodiscard]] const std::function<void(const StoreKey&)>& timer_callback() const {
    return timer_callback_;
  }

  /// As StoreSet's, which sets the depth.
  void begin_unit() { clocks_before_.push_back(clock_); }
  void end_unit(bool is_kept);
  void keep();
  void undo();

  /// Encodes what was written since the last seal. Throws Error for an entry that Kafka would
  /// refuse.
  Changes seal(std::size_t max_record_bytes);
  void on_durable();

  [[nodiscard]] const StoreSpec& spec() const { return spec_; }
  [[nodiscard]] Cache& cache() { return cache_; }

 private:
  [[nodiscard]] ScanSource scan_source();
  [[nodiscard]] Timestamp earliest_entry() const;
  [[nodiscard]] bool is_live(const CacheEntry& entry) const;
  [[nodiscard]] bool has_expired(const KeyLayout::Parts& parts) const;
  std::string_view local_key(const KeyLayout::Parts& parts);
  std::optional<std::string_view> key_to_read(const StoreKey& key);
  std::optional<std::string_view> key_to_write(const StoreKey& key);
  void check_writable() const;
  void check_has_no_duplicates() const;
  void* write(CacheEntry& entry);
  void remove(CacheEntry& entry, Timestamp time);
  void remove_some_expired();

  const StoreSpec& spec_;
  KeyLayout layout_;
  StoreEnvironment& environment_;
  Cache cache_;
  std::string local_key_;
  std::int64_t clock_;
  std::int64_t clock_before_call_;
  /// At the start of each unit within the call.
  std::vector<std::int64_t> clocks_before_;
  std::int32_t sequence_;
  std::string expiry_cursor_;

  std::function<void(const StoreKey&)> timer_callback_;
  /// No timer lies below this key, which spares a search the fired ones.
  std::string first_timer_;
  Timestamp earliest_timer_;
};

}  // namespace weir::detail

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "state/cache.hpp"
#include "state/expiry_queue.hpp"
#include "state/key_layout.hpp"
#include "state/local_state.hpp"
#include "state/store_scans.hpp"
#include "state/timers.hpp"
#include "state/value_box.hpp"
#include "weir/detail/store_core.hpp"

namespace weir::detail {

class TaskStore;

/// What a task tells its stores, and what they tell it.
struct StoreEnvironment {
  CacheLedger ledger;
  Timestamp call_time;
  Timestamp stream_time = no_time;
  /// While timers and punctuators are due, they find the stores as they were before time moved.
  bool is_expiry_deferred = false;
  /// False outside the processors' calls, and in `close`.
  bool is_writable = false;
  /// Pass each value that is read through its serde, as a restart would.
  bool verify_serdes = false;
  std::int64_t expired_writes = 0;
  std::function<void(const StoreSpec&)> on_expired_write = [](const StoreSpec&) {};
  /// Timers on the watermark can forward rows from beyond stream time.
  bool has_rows_past_stream_time = false;
  /// A wrong clock has brought some too, which must expire nothing.
  bool has_doubted_times = false;
  /// If it is set, it sees each key that is about to be read or written, and may throw.
  const std::function<void(const TaskStore&, std::string_view key)>* on_key = nullptr;
};

/// One task's part of one store: the rules of its kind, over a cache.
class TaskStore final : public StoreCore {
 public:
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
  std::optional<Timestamp> read_as_of(std::string_view key, Timestamp time, void* value) override;
  Version write_version(std::string_view key, const void* value,
                        std::optional<Timestamp> time) override;
  void set_timer(const StoreKey& timer, const void* value, bool replaces_others) override;
  std::vector<Timestamp> timers_of(std::string_view key) override {
    watch(key);
    return timers_.list(key, environment_.is_writable);
  }
  void on_timer(Callback callback) override;
  void on_expiry(Callback callback) override;
  [[nodiscard]] std::optional<Duration> time_to_live() const override {
    return spec_.options.time_to_live;
  }
  void decode_key(std::string_view bytes, void* key) const override;

  /// The end of an entry's life does not count.
  Timestamp latest_timer() { return expiring_ ? no_time : timers_.latest(); }
  /// No timer is due before this. With `on_expiry`, the end of each entry's life is a timer.
  [[nodiscard]] Timestamp earliest_timer() const {
    return expiring_ ? saturating_add(expiring_->queue.earliest(), expiring_->life)
                     : timers_.earliest();
  }
  /// Removes the first timer if it is due.
  std::optional<Timers::Timer> take_timer(Timestamp now);
  [[nodiscard]] bool has_callback() const { return static_cast<bool>(callback_); }
  /// For the one that was taken last.
  void call_back(const Timers::Timer& timer);
  Timers::Pending pending_timers() { return timers_.pending(); }

  /// Call it once stream time is known, with the `floor` of the last commit.
  void resume(Timestamp floor);
  /// All before this has expired, and stays so under a build that keeps entries for longer.
  [[nodiscard]] Timestamp floor() const;
  /// The lowest watermark among the processors that use the store.
  void set_watermark(Timestamp watermark) { watermark_ = watermark; }
  /// For when nothing is due: what has expired by now has done so for good.
  void raise_expiry();
  /// How far the store's clock, or the time for a time to live, has gone for good.
  [[nodiscard]] Timestamp expiry() const { return expiry_; }

  /// As StoreSet's, which sets the depth.
  void begin_unit() { before_units_.emplace_back(highest_, timers_added_); }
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
  struct Expiring {
    ExpiryQueue queue;
    Duration life;
    /// Of the entry that was taken last.
    ValueBox value;
    /// In the present call, at whose end their times are known.
    std::vector<const CacheEntry*> written = {};
  };

  void watch(std::string_view key) const {
    if (environment_.on_key != nullptr) [[unlikely]]
      (*environment_.on_key)(*this, key);
  }
  [[nodiscard]] std::int64_t earliest_live() const {
    return std::max(layout_.earliest_live(clock()), millis(floor_));
  }
  [[nodiscard]] ScanSource scan_source();
  [[nodiscard]] Timestamp expiry_now() const;
  [[nodiscard]] std::int64_t clock() const { return std::min(highest_, millis(expiry_now())); }
  [[nodiscard]] Timestamp history_start() const;
  [[nodiscard]] Timestamp earliest_entry() const;
  [[nodiscard]] bool is_live(const CacheEntry& entry) const;
  [[nodiscard]] bool has_expired(const KeyLayout::Parts& parts) const;
  std::string_view local_key(const KeyLayout::Parts& parts);
  std::optional<std::string_view> key_to_read(const StoreKey& key);
  std::optional<std::string_view> key_to_write(const StoreKey& key);
  void on_time_written(std::int64_t time);
  void on_expired_write();
  void check_writable() const;
  void check_has_no_duplicates() const;
  void check_has_no_versions() const;
  void* write(CacheEntry& entry);
  void remove(CacheEntry& entry, Timestamp time);
  void remove_some_expired();
  void log(CacheEntry& entry, std::size_t max_record_bytes, RecordBuffer& changes);

  const StoreSpec& spec_;
  KeyLayout layout_;
  StoreEnvironment& environment_;
  Cache cache_;
  std::string local_key_;
  std::string changelog_key_;
  /// The highest window start, session end or version time that was written.
  std::int64_t highest_;
  std::int64_t timers_added_ = 0;
  /// Those two, for an undo.
  std::pair<std::int64_t, std::int64_t> before_call_{highest_, 0};
  std::vector<std::pair<std::int64_t, std::int64_t>> before_units_;
  /// That of any entry, which a scan must reach.
  std::int64_t highest_stored_;
  Timestamp watermark_ = Timestamp::max();
  Timestamp expiry_;
  Timestamp floor_ = no_time;
  std::int32_t sequence_;
  std::string expiry_cursor_;
  std::unique_ptr<Expiring> expiring_;

  Callback callback_;
  Timers timers_{cache_, environment_.call_time, timers_added_};
};

}  // namespace weir::detail

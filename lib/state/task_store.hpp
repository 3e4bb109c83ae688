#pragma once

#include <memory>
#include <optional>
#include <string>

#include "state/key_layout.hpp"
#include "state/local_state.hpp"
#include "state/store_clock.hpp"
#include "state/store_scans.hpp"
#include "state/timers.hpp"
#include "weir/detail/store_core.hpp"

namespace weir::detail {

/// What one task's part of a store is made from.
struct StoreMaterials {
  const StoreSpec& spec;
  const std::string& changelog;
  const StoreBase& base;
  StorageReader& reader;
  StoreEnvironment& environment;
};

/// One task's part of one store: an ordered table of local keys, which is cached, undone and
/// logged. Each class in `kinds/` lays the rules of one kind of store over it.
class TaskStore : public StoreCore {
 public:
  static std::unique_ptr<TaskStore> make(const StoreMaterials& materials);

  std::unique_ptr<Scan> scan_changed() override { return make_changed_scan(scan_source()); }
  [[nodiscard]] std::optional<Duration> time_to_live() const final {
    return spec_.options.time_to_live;
  }

  // Timers. With `on_expiry`, the end of each entry's life is one too.
  /// No timer is due before this.
  [[nodiscard]] virtual Timestamp earliest_timer() const { return Timestamp::max(); }
  /// The end of an entry's life does not count.
  virtual Timestamp latest_timer() { return no_time; }
  /// Removes the first timer if it is due.
  virtual std::optional<Timers::Timer> take_timer(Timestamp /*now*/) { return std::nullopt; }
  /// For the one that was taken last.
  virtual void call_back(const Timers::Timer& /*timer*/) {}
  [[nodiscard]] bool has_callback() const { return static_cast<bool>(callback_); }
  /// Whether its timers must be taken even if it has no callback.
  [[nodiscard]] virtual bool has_own_timers() const { return false; }
  /// Empty for any but a timer store.
  virtual std::optional<Timers::Pending> pending_timers() { return std::nullopt; }

  /// Call it once stream time is known, with the `floor` of the last commit.
  void resume(Timestamp floor);
  /// All before this has expired, and stays so under a build that keeps entries for longer.
  [[nodiscard]] virtual Timestamp floor() const { return clock_.floor(); }
  [[nodiscard]] StoreClock& clock() { return clock_; }

  /// As StoreSet's, which sets the depth.
  void begin_unit() { before_units_.emplace_back(clock_.highest, timers_added_); }
  void end_unit(bool is_kept);
  void keep();
  void undo();

  /// Whether it has erasures to make that need no record, for which it wants further seals.
  [[nodiscard]] virtual bool has_chores() { return false; }
  virtual void do_chores(bool /*has_room*/) {}
  /// Whether those chores must be done before it is used.
  [[nodiscard]] virtual bool is_migrating() { return false; }
  /// Encodes what was written since the last seal. Throws Error for an entry that is too large.
  Changes seal(std::size_t max_record_bytes);
  void on_durable();

  [[nodiscard]] const StoreSpec& spec() const { return spec_; }
  /// They lie over disjoint ranges of its table.
  [[nodiscard]] const std::vector<Cache*>& caches() const { return caches_; }

 protected:
  explicit TaskStore(const StoreMaterials& materials);

  /// For a store with a time to live.
  virtual void on_call_end(bool /*is_kept*/) {}
  virtual void before_seal() {}
  virtual void log_dirty(Cache& cache, RecordBuffer& changes);
  [[nodiscard]] virtual ScanSource scan_source();

  // These take the local key. An entry that is dated before `earliest` counts as absent.
  std::optional<Timestamp> read_entry(std::string_view local, void* value,
                                      Timestamp earliest = Timestamp::min());
  Slot overwrite_entry(CacheEntry& entry);
  Slot modify_entry(CacheEntry& entry, Timestamp earliest = Timestamp::min());
  bool erase_entry(std::string_view local, Timestamp earliest = Timestamp::min());
  static void remove(Cache& cache, CacheEntry& entry, Timestamp time);
  void log(Cache& cache, CacheEntry& entry, RecordBuffer& changes);

  /// The view lasts until the next is made.
  std::string_view local_key(const KeyLayout::Parts& parts);
  void watch(std::string_view key) const {
    if (environment_.on_key != nullptr) [[unlikely]]
      (*environment_.on_key)(*this, key);
  }
  void check_writable() const {
    if (!environment_.is_writable) [[unlikely]]
      throw_unwritable();
  }
  void on_expired_write();
  void set_callback(Callback callback);

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  const StoreSpec& spec_;
  KeyLayout layout_;
  StoreEnvironment& environment_;
  Cache cache_;
  std::vector<Cache*> caches_{&cache_};
  StoreClock clock_;
  Callback callback_;
  /// It is undone with the clock.
  std::int64_t timers_added_ = 0;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  [[noreturn]] void throw_unwritable() const;

  std::string local_key_;
  std::string changelog_key_;
  ValueSplitter splitter_;
  std::size_t max_record_bytes_ = SIZE_MAX;
  std::pair<std::int64_t, std::int64_t> before_call_{clock_.highest, 0};
  std::vector<std::pair<std::int64_t, std::int64_t>> before_units_;
};

}  // namespace weir::detail

#pragma once

#include "state/expiry_queue.hpp"
#include "state/task_store.hpp"

namespace weir::detail {

/// An entry for each key, which may have a time to live.
class KeyValueKind : public TaskStore {
 public:
  explicit KeyValueKind(const StoreMaterials& materials) : TaskStore{materials} {}

  std::optional<Timestamp> read(const StoreKey& key, void* value) override;
  Slot overwrite(const StoreKey& key) override;
  Slot modify(const StoreKey& key) override;
  bool erase(const StoreKey& key) override;
  std::unique_ptr<Scan> scan_keys(const std::string& from, const Bound& to, bool reverse) override;
  void on_expiry(const Callback& callback) override;

  [[nodiscard]] Timestamp earliest_timer() const final;
  std::optional<Timers::Timer> take_timer(Timestamp now) final;
  void call_back(const Timers::Timer& timer) final;
  [[nodiscard]] Timestamp floor() const final;

 protected:
  /// From now on, the entries in that range are there until `take_timer` has taken them.
  void expire_by_timers(KeyRange range);
  /// For an entry that `take_timer` has erased. False if no callback should hear of it.
  virtual bool on_expired(const KeyLayout::Parts& /*entry*/, Timestamp /*time*/) { return true; }
  /// For each entry that is given a value.
  CacheEntry& note(CacheEntry& entry) {
    if (expiring_) expiring_->written.push_back(&entry);
    return entry;
  }
  [[nodiscard]] ScanSource scan_source() final;

 private:
  struct Expiring {
    ExpiryQueue queue;
    Duration life;
    /// Of the entry that was taken last.
    ValueBox value;
    /// In the present call, at whose end their times are known.
    std::vector<const CacheEntry*> written = {};
  };

  [[nodiscard]] Timestamp earliest_entry() const;
  [[nodiscard]] Timestamp earliest_at(Timestamp expiry) const;
  void on_call_end(bool is_kept) final;
  void before_seal() final;

  std::string expiry_cursor_;
  std::unique_ptr<Expiring> expiring_;
};

}  // namespace weir::detail

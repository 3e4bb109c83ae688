#pragma once

#include <absl/container/btree_set.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/entry_table.hpp"
#include "state/erased_runs.hpp"
#include "state/session_lists.hpp"
#include "state/storage.hpp"
#include "state/time_order.hpp"
#include "state/value_box.hpp"
#include "weir/detail/graph.hpp"

namespace weir::detail {

class Cache;

/// What all the caches of one task share.
struct CacheLedger {
  struct Write {
    Cache* cache;
    std::string key;
  };

  std::size_t bytes = 0;
  /// Of entries that storage does not hold yet, and that therefore cannot be evicted.
  std::size_t pending_bytes = 0;
  /// The number of the seal that will carry what is written now.
  std::uint64_t open_seal = 1;
  /// Storage holds every seal up to this one.
  std::uint64_t durable_seal = 0;
  /// Counts the task's calls into processors. An entry stays where it is during one.
  std::uint64_t call = 1;
  /// Whether the present call may have to be undone.
  bool is_undoable = false;
  /// Whether the call itself may change large values with no copy, and whether it has.
  bool may_skip_copies = false;
  bool has_skipped_copy = false;
  /// 1 for the call itself, and one more for each unit within it that can be undone alone.
  std::uint16_t depth = 1;
  /// Where each write is noted, while a key is traced.
  std::vector<Write>* writes = nullptr;
};

/// One store's decoded entries, by local key, over its committed bytes. It keeps every write until
/// storage has it, so it is the only layer that a task reads besides storage.
class Cache {
 public:
  using Entry = CacheEntry;

  struct ByKey {
    using is_transparent = void;
    static std::string_view key(const Entry* entry) { return entry->key(); }
    static std::string_view key(std::string_view key) { return key; }
    bool operator()(const auto& a, const auto& b) const { return key(a) < key(b); }
  };
  using Index = absl::btree_set<Entry*, ByKey>;

  Cache(const StoreSpec& store, std::string_view changelog, StorageReader& reader,
        std::size_t table, CacheLedger& ledger);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  /// The key's entry, whose state may be unknown.
  Entry& touch(std::string_view key);
  /// The key's entry, present or absent.
  Entry& load(std::string_view key);
  /// Null unless the key is cached.
  [[nodiscard]] Entry* peek(std::string_view key) const;
  /// Fetches from memory what the lookups of these keys will need, all at once.
  void expect(std::span<const EntryTable::Hash> hashes) const;
  /// Call it before changing an entry.
  void will_write(Entry& entry);

  [[nodiscard]] void* value(Entry& entry) const {
    return reinterpret_cast<char*>(&entry) + value_offset(entry.key_size);
  }
  [[nodiscard]] const Codec& codec() const { return codec_; }
  [[nodiscard]] const StoreSpec& store() const { return store_; }
  [[nodiscard]] std::string_view topic() const { return context_.topic; }
  std::string_view encode(const void* value);
  /// These two take the entry's local key, and throw StoredDataError.
  void decode(std::string_view key, std::string_view bytes, void* value) const;
  void round_trip(std::string_view key, const void* from, void* to);

  /// Takes back the writes of the innermost unit.
  void undo();
  /// Makes the innermost unit's writes those of the unit around it.
  void merge_unit();
  /// Ends a call, keeping its writes.
  void keep();

  /// Rises with each write.
  [[nodiscard]] std::uint64_t writes() const { return writes_; }
  /// Written since the last seal, in order of first write.
  [[nodiscard]] const std::vector<Entry*>& dirty() const { return dirty_; }
  /// The dirty entry at `index`, in a walk that will soon want those after it.
  [[nodiscard]] Entry& walk_dirty(std::size_t index) const {
    if (index + look_ahead < dirty_.size()) dirty_[index + look_ahead]->prefetch();
    return *dirty_[index];
  }
  /// Whether a dirty entry is absent, and was so at the last seal too.
  [[nodiscard]] bool has_come_and_gone(const Entry& entry) const;
  /// Corrects an entry's charge, once the size of its encoding is known.
  void weigh(Entry& entry, std::size_t encoded_size);
  /// Call these after moving the ledger's `open_seal` and `durable_seal`.
  void on_sealed();
  void on_durable();

  /// Evicts what has not been used of late, until `bytes` are freed or nothing more can be.
  void evict(std::size_t bytes);
  /// Evicts absent entries and keys below `expired_below`, each time that the cache has doubled.
  void sweep(std::string_view expired_below);
  /// Evicts all that storage holds.
  void forget();
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// The entries that storage lacks, in order. It is kept only while scans come.
  const Index& pending_index();
  /// Not during a call.
  void drop_index();
  /// Changes whenever the index does.
  [[nodiscard]] std::uint64_t index_version() const { return index_version_; }
  [[nodiscard]] std::unique_ptr<StorageCursor> storage_cursor(const KeyRange& range) const {
    return reader_.cursor(table_, range);
  }
  [[nodiscard]] const CacheLedger& ledger() const { return ledger_; }
  /// What scans have found out, for later ones. Writes keep it true, once there is an index.
  [[nodiscard]] ErasedRuns& erased_runs() { return erased_runs_; }
  [[nodiscard]] TimeOrders& time_orders() {
    is_index_used_ = true;
    return time_orders_;
  }
  [[nodiscard]] SessionLists& session_lists() {
    is_index_used_ = true;
    return session_lists_;
  }

 private:
  static constexpr std::size_t look_ahead = 12;

  struct Before {
    Entry* entry;
    Entry header;
    std::size_t dirty_count;
    std::uint16_t depth;
  };
  struct Sealed {
    std::uint64_t seal;
    std::vector<Entry*> entries;
  };

  [[nodiscard]] std::size_t value_offset(std::size_t key_size) const {
    return (sizeof(Entry) + key_size + alignment_ - 1) & ~(alignment_ - 1);
  }
  [[nodiscard]] bool is_pending(const Entry& entry) const {
    return entry.seal > ledger_.durable_seal;
  }
  [[nodiscard]] std::size_t charge_for(std::size_t key_size, std::size_t encoded_size) const;
  Entry& create(std::string_view key, EntryTable::Hash hash);
  void free(Entry* entry) const;
  void remove(std::size_t position);
  template <class Predicate>
  void step_hand(Predicate is_dead);
  template <class Predicate>
  void remove_if(Predicate is_dead);
  void journal(Entry& entry);
  [[nodiscard]] std::size_t start_of_unit() const;
  [[noreturn]] void throw_undecodable_value(std::string_view key) const;
  void begin_pending(Entry& entry);
  void end_pending(Entry& entry);
  void will_appear(const Entry& entry);
  void sample();

  const StoreSpec& store_;
  const Codec& codec_;
  SerdeContext context_;
  StorageReader& reader_;
  std::size_t table_;
  CacheLedger& ledger_;
  std::size_t alignment_;

  EntryTable entries_;
  std::size_t hand_ = 0;
  std::size_t bytes_ = 0;
  std::size_t sweep_at_ = 0;

  std::vector<Entry*> dirty_;
  std::deque<Sealed> sealed_;
  Index index_;
  bool has_index_ = false;
  /// Whether a scan has come since storage last took a seal.
  bool is_index_used_ = false;
  std::uint64_t index_version_ = 0;
  ErasedRuns erased_runs_;
  TimeOrders time_orders_;
  SessionLists session_lists_{ledger_.bytes};

  std::vector<Before> journal_;
  std::vector<ValueBox> saved_values_;

  Entry* last_written_ = nullptr;
  std::uint64_t writes_ = 0;
  std::int64_t writes_until_sample_ = 0;
  int calm_samples_ = 0;
  std::size_t typical_size_ = 0;
  std::string scratch_;
};

}  // namespace weir::detail

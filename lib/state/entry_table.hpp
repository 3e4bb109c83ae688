#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/prefetch.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// Allocated in one piece with its key and its decoded value, which follow it.
struct CacheEntry {
  enum class State : std::uint8_t { unknown, absent, present };

  [[nodiscard]] std::string_view key() const {
    return {reinterpret_cast<const char*>(this + 1), key_size};
  }
  [[nodiscard]] bool is_present() const { return state == State::present; }

  /// Asks the processor for the header, a short key and a small value.
  void prefetch() const {
    detail::prefetch(this);
    detail::prefetch(reinterpret_cast<const char*>(this) + 47);
  }

  Timestamp time;
  std::uint32_t key_size = 0;
  std::uint32_t charge = 0;     ///< An estimate of all its memory.
  std::uint64_t seal : 47 = 0;  ///< The one that carries its last write.
  /// Whether storage had its last value when that seal's first write came.
  bool replaces_stored : 1 = false;
  State state : 2 = State::unknown;
  bool is_referenced : 1 = true;
  /// The innermost unit of work that has saved it for an undo, or 0.
  std::uint16_t undo_depth : 13 = 0;
};

/// Finds entries by key. Lookups wait for memory far longer than they compute, so this differs from
/// a general hash set in that it can fetch an entry ahead of time without waiting for it.
class EntryTable {
 public:
  using Hash = std::uint32_t;

  static Hash hash(std::string_view key);

  [[nodiscard]] CacheEntry* find(std::string_view key, Hash hash) const {
    for (std::size_t at = hash & mask(); slots_[at].entry != nullptr; at = (at + 1) & mask()) {
      if (slots_[at].hash == hash && slots_[at].entry->key() == key) return slots_[at].entry;
    }
    return nullptr;
  }
  void insert(CacheEntry* entry, Hash hash);
  /// Another entry may take its place.
  void erase_at(std::size_t place);

  void prefetch_slot(Hash hash) const { prefetch(&slots_[hash & mask()]); }
  /// The first entry with that hash, or null. No entry is read.
  [[nodiscard]] CacheEntry* guess(Hash hash) const {
    for (std::size_t at = hash & mask(); slots_[at].entry != nullptr; at = (at + 1) & mask()) {
      if (slots_[at].hash == hash) return slots_[at].entry;
    }
    return nullptr;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t places() const { return slots_.size(); }
  /// Null if the place is free. Places wrap around.
  [[nodiscard]] CacheEntry* at(std::size_t place) const { return slots_[place & mask()].entry; }

 private:
  struct [[gnu::packed]] Slot {
    CacheEntry* entry = nullptr;
    Hash hash = 0;
  };

  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }
  void place(Slot slot);

  std::vector<Slot> slots_{16};
  std::size_t size_ = 0;
};

}  // namespace weir::detail

#include "state/entry_table.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

namespace weir::detail {

EntryTable::Hash EntryTable::hash(std::string_view key) {
  // An address differs from run to run, so input cannot be made to collide.
  static const char seed = 0;
  return static_cast<Hash>(
      XXH3_64bits_withSeed(key.data(), key.size(), reinterpret_cast<std::uintptr_t>(&seed)));
}

void EntryTable::insert(CacheEntry* entry, Hash hash) {
  if (++size_ > slots_.size() / 4 * 3) {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.entry != nullptr) place(slot);
    }
  }
  place({entry, hash});
}

void EntryTable::place(Slot slot) {
  std::size_t at = slot.hash & mask();
  while (slots_[at].entry != nullptr) at = (at + 1) & mask();
  slots_[at] = slot;
}

void EntryTable::erase_at(std::size_t place) {
  std::size_t hole = place & mask();
  // Later entries of the run move back, so that no search ends early at the hole.
  for (std::size_t at = (hole + 1) & mask(); slots_[at].entry != nullptr; at = (at + 1) & mask()) {
    if (((at - slots_[at].hash) & mask()) < ((at - hole) & mask())) continue;
    slots_[std::exchange(hole, at)] = slots_[at];
  }
  slots_[hole] = {};
  --size_;
}

}  // namespace weir::detail

#include "state/entry_table.hpp"

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include <utility>

namespace weir::detail {

EntryTable::Hash EntryTable::hash(std::string_view key) {
  return static_cast<Hash>(absl::Hash<absl::string_view>{}({key.data(), key.size()}));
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

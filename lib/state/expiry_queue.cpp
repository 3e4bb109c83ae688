#include "state/expiry_queue.hpp"

#include <algorithm>

#include "state/cache_scan.hpp"

namespace weir::detail {

void ExpiryQueue::add(Timestamp time, std::string_view key) {
  if (time > horizon_.first || (time == horizon_.first && key >= horizon_.second)) return;
  places_.emplace(time, key);
  if (places_.size() <= capacity_) return;
  horizon_ = *places_.rbegin();
  places_.erase(horizon_);
}

CacheEntry* ExpiryQueue::take(Timestamp latest) {
  while (earliest() <= latest && earliest() != Timestamp::max()) {
    if (places_.empty()) {
      refill();
      continue;
    }
    const Place first = *places_.begin();
    places_.erase(places_.begin());
    CacheEntry& entry = cache_.load(first.second);
    if (entry.is_present() && entry.time == first.first) return &entry;
  }
  return nullptr;
}

void ExpiryQueue::refill() {
  horizon_ = {Timestamp::max(), ""};
  std::size_t entries = 0;
  for (CacheScan scan{cache_, range_}; scan.next(); ++entries) add(scan.time(), scan.key());
  // So each entry that expires costs at most this many steps of a walk.
  constexpr std::size_t steps_an_entry = 32;
  capacity_ = std::max(least_capacity, entries / steps_an_entry);
}

}  // namespace weir::detail

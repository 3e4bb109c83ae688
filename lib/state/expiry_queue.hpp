#pragma once

#include <absl/container/btree_set.h>

#include <string>
#include <string_view>
#include <utility>

#include "state/cache.hpp"

namespace weir::detail {

/// Gives a key-value store's entries in order of time. The store lies by key, so this holds only
/// the earliest few, and walks the store again when they are used up.
class ExpiryQueue {
 public:
  ExpiryQueue(Cache& cache, KeyRange range) : cache_{cache}, range_{std::move(range)} {}

  /// For each entry that has been written.
  void add(Timestamp time, std::string_view key);
  /// No entry is earlier.
  [[nodiscard]] Timestamp earliest() const {
    return places_.empty() ? horizon_.first : places_.begin()->first;
  }
  /// The first entry, if it is dated `latest` or before. Otherwise null.
  CacheEntry* take(Timestamp latest);

 private:
  using Place = std::pair<Timestamp, std::string>;
  static constexpr std::size_t least_capacity = 4096;

  void refill();

  Cache& cache_;
  KeyRange range_;
  /// All entries below the horizon, and some that have been written again since.
  absl::btree_set<Place> places_;
  Place horizon_;
  std::size_t capacity_ = least_capacity;
};

}  // namespace weir::detail

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "state/cache.hpp"

namespace weir::detail {

/// Walks a range of local keys as the task sees them: its pending writes over storage. It finds its
/// place by key, so the cache may be written to between steps. What it reads is not cached.
class CacheScan {
 public:
  CacheScan(Cache& cache, KeyRange range);
  CacheScan(const CacheScan&) = delete;
  CacheScan& operator=(const CacheScan&) = delete;
  ~CacheScan() = default;

  /// Walks that range instead.
  void restart(const KeyRange& range);
  bool next();
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] Timestamp time() const { return time_; }
  const void* value();

 private:
  [[nodiscard]] bool precedes(std::string_view a, std::string_view b) const {
    return range_.reverse ? a > b : a < b;
  }
  [[nodiscard]] bool is_at_erasure() const { return entry_ != nullptr && !entry_->is_present(); }
  bool step();
  bool pass_erasures();
  void go_past(const KeyRange& run);
  CacheEntry* next_pending();
  void seek_pending();
  void step_pending();

  Cache& cache_;
  KeyRange range_;
  const Cache::Index& index_;
  Cache::Index::const_iterator pending_;
  std::optional<std::uint64_t> index_version_;
  std::unique_ptr<StorageCursor> stored_;
  bool has_stored_;
  bool started_ = false;
  /// The cache's count, as of the last step.
  std::uint64_t writes_ = 0;
  bool is_cheap_to_decode_ = cache_.codec().traits().is_verbatim;
  std::string key_;
  Timestamp time_;
  CacheEntry* entry_ = nullptr;
  std::optional<ValueBox> decoded_;
};

}  // namespace weir::detail

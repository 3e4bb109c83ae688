#pragma once

#include <memory>

#include "state/cache.hpp"
#include "state/key_layout.hpp"
#include "weir/detail/store_core.hpp"

// The scans behind the public ranges. Each skips what had expired when it began.

namespace weir::detail {

struct ScanSource {
  Cache& cache;
  const KeyLayout& layout;
  bool verify_serdes;
  /// Entries with an earlier time are past their time to live.
  Timestamp earliest_entry = Timestamp::min();
  /// The live span of window starts, or of session ends.
  std::int64_t earliest_window = 0;
  std::int64_t latest_window = 0;
};

std::unique_ptr<Scan> make_key_scan(const ScanSource& source, const KeyRange& range);
/// The entries whose local keys are `prefix` and each position from 0 up to `count`. It needs no
/// order among the cached entries.
std::unique_ptr<Scan> make_list_scan(const ScanSource& source, std::string prefix,
                                     std::int64_t count);
std::unique_ptr<Scan> make_latest_versions_scan(const ScanSource& source, const KeyRange& keys);
std::unique_ptr<Scan> make_window_scan(const ScanSource& source,
                                       const StoreCore::WindowQuery& query);
std::unique_ptr<Scan> make_changed_scan(const ScanSource& source);

}  // namespace weir::detail

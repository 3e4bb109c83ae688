#pragma once

#include "base/records.hpp"
#include "base/tally.hpp"
#include "weir/detail/graph.hpp"

// A changelog's record is a store's change as it is, but for a store that keeps headers.

namespace weir::detail {

/// How far a versioned store may be behind the wall clock before compaction reaches its history.
inline constexpr std::chrono::hours compaction_margin{24};

/// Sets `headers` too.
RecordBuffer::View to_logged(const StoreSpec& store, RecordBuffer::View change, Headers& headers);
void add_change(const StoreSpec& store, const InputRecord& logged, RecordBuffer& changes);
/// As `add_change`, but records with no key are counted and left out.
void add_changes(const StoreSpec& store, const InputBatch& logged, RecordBuffer& changes,
                 Tally& tally);

}  // namespace weir::detail

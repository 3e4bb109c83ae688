#pragma once

#include "base/records.hpp"
#include "base/tally.hpp"
#include "topology/blueprint.hpp"
#include "weir/detail/graph.hpp"

// A changelog's record is a store's change as it is, but for a store that keeps headers.

namespace weir::detail {

/// Sets `headers` too.
RecordBuffer::View to_logged(const StoreSpec& store, RecordBuffer::View change, Headers& headers);
void add_change(const StoreSpec& store, const InputRecord& logged, RecordBuffer& changes);
/// As `add_change`, but records with no key are counted and left out. A global store gets its keys
/// in the bytes by which it will look them up, however their producer has spelled them.
void add_changes(const StoreSpec& store, const InputBatch& logged, RecordBuffer& changes,
                 Tally& tally);
/// What a table makes of a record of its source topic, which must have a key. Throws what the
/// source's serdes and its function for times throw.
void add_row(const Blueprint& blueprint, std::size_t store, InputRecord record,
             RecordBuffer& changes);

}  // namespace weir::detail

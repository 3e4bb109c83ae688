#include "replica/changelog_records.hpp"

#include <algorithm>

#include "weir/detail/headers_serde.hpp"

namespace weir::detail {

RecordBuffer::View to_logged(const StoreSpec& store, RecordBuffer::View change, Headers& headers) {
  headers.clear();
  if (change.value && store.keeps_headers()) change.value = split_headers(*change.value, headers);
  return change;
}

void add_change(const StoreSpec& store, const InputRecord& logged, RecordBuffer& changes) {
  const Timestamp time = std::max(logged.time, Timestamp{});
  if (!logged.value || !store.keeps_headers()) return changes.add(logged.key, logged.value, time);
  changes.add(logged.key, join_headers(logged.headers, *logged.value), time);
}

void add_changes(const StoreSpec& store, const InputBatch& logged, RecordBuffer& changes,
                 Tally& tally) {
  std::int64_t keyless = 0;
  for (const InputRecord& record : logged.records)
    record.key ? add_change(store, record, changes) : void(++keyless);
  if (keyless > 0) tally.add({0, 0, {{"null key", keyless}}});
}

}  // namespace weir::detail

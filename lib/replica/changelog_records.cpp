#include "replica/changelog_records.hpp"

#include <algorithm>

#include "base/stored_data_error.hpp"
#include "state/value_box.hpp"
#include "state/value_parts.hpp"
#include "topology/reach.hpp"
#include "weir/detail/headers_serde.hpp"

namespace weir::detail {

namespace {

/// A serde may write for a topic what it would not for a store, such as a frame in a header.
std::optional<std::string> recode(const Codec& codec, std::string_view bytes,
                                  const SerdeContext& from, std::string_view topic) {
  const ValueBox value{codec};
  codec.decode(bytes, value.get(), from);
  std::string scratch;
  return std::optional<std::string>{codec.encode(value.get(), scratch, {topic, from.is_key})};
}

void add_global_row(const StoreSpec& store, const std::string& topic, InputRecord record,
                    RecordBuffer& changes) {
  std::optional<std::string> key;
  try {
    Headers headers = record.headers;
    key = recode(*store.codecs.key, record.key.value_or(""), {topic, true, &headers}, topic);
  } catch (...) {
    // No lookup can mean a key that cannot be decoded.
    if (is_no_records_fault(std::current_exception())) throw;
  }
  if (key) record.key = key;
  add_change(store, record, changes);
}

}  // namespace

RecordBuffer::View to_logged(const StoreSpec& store, RecordBuffer::View change, Headers& headers) {
  headers.clear();
  if (change.value && store.keeps_headers() && !is_of_parts(change.key, change.value))
    change.value = split_headers(*change.value, headers);
  return change;
}

void add_change(const StoreSpec& store, const InputRecord& logged, RecordBuffer& changes) {
  const Timestamp time = std::max(logged.time, Timestamp{});
  if (!logged.value || !store.keeps_headers() ||
      (!store.global_topic && is_of_parts(logged.key, logged.value)))
    return changes.add(logged.key, logged.value, time);
  changes.add(logged.key, join_headers(logged.headers, *logged.value), time);
}

void add_changes(const StoreSpec& store, const InputBatch& logged, RecordBuffer& changes,
                 Tally& tally) {
  std::int64_t keyless = 0;
  for (const InputRecord& record : logged.records) {
    if (!record.key) {
      ++keyless;
    } else if (store.global_topic && !store.codecs.key->traits().is_verbatim) {
      add_global_row(store, *store.global_topic, record, changes);
    } else {
      add_change(store, record, changes);
    }
  }
  if (keyless > 0) tally.add({0, 0, {{"null key", keyless}}});
}

void add_row(const Blueprint& blueprint, std::size_t store, InputRecord record,
             RecordBuffer& changes) {
  const StoreSpec& spec = blueprint.stores()[store];
  const NodeSpec& source = blueprint.nodes()[source_of_table(blueprint, store).value_or(0)];
  const ValueBox key{*source.codecs.key};
  const ValueBox value{*source.codecs.value};
  Headers headers = record.headers;
  source.codecs.key->decode(record.key, key.get(), {source.name, true, &headers});
  source.codecs.value->decode(record.value, value.get(), {source.name, false, &headers});
  const Origin origin{source.name, -1, record.offset};
  const ErasedRecord decoded{key.get(), value.get(), record.time, &headers, &origin};
  const Timestamp time = source.extract_time ? source.extract_time(decoded, no_time) : record.time;

  const std::string& changelog = blueprint.changelog(store);
  // A change event can say in bytes that its row is gone.
  const bool has_row =
      record.value && source.codecs.value->traits().row_part(value.get()).inner.object != nullptr;
  changes.add(recode(*spec.codecs.key, record.key.value_or(""),
                     {source.name, true, &record.headers}, changelog),
              has_row ? recode(*spec.codecs.value, *record.value,
                               {source.name, false, &record.headers}, changelog)
                      : std::nullopt,
              std::max(time, Timestamp{}));
}

}  // namespace weir::detail

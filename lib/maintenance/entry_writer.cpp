#include "maintenance/entry_writer.hpp"

#include "state/task_store.hpp"
#include "weir/serde.hpp"

namespace weir::detail::maintenance {

EntryWriter::EntryWriter(const Blueprint& blueprint, std::size_t store, std::int32_t partition,
                         ScratchCopies& copies, std::size_t max_record_bytes)
    : index_{store},
      spec_{blueprint.stores()[store]},
      topic_{blueprint.serde_topic(store)},
      layout_{spec_},
      partition_{partition},
      copies_{copies},
      max_record_bytes_{max_record_bytes},
      before_{copies.base(store, partition)} {
  spec_.codecs.value = spec_.timer_value = codec_of(serde::string);
  spec_.options.time_to_live.reset();
}

Changes EntryWriter::write(const RecordBuffer& entries) {
  // The other kinds keep heads, an index or an order, for which they read what they have written.
  return layout_.is_plain() || spec_.has_windows() ? write_directly(entries)
                                                   : write_through_store(entries);
}

Changes EntryWriter::write_directly(const RecordBuffer& entries) {
  auto changes = std::make_shared<RecordBuffer>();
  std::string key;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    RecordBuffer::View entry = entries[index];
    if (spec_.windows.duplicates) {
      KeyLayout::Parts parts = layout_.parse_changelog(entry.key.value_or(""), entry.time).value();
      erase_duplicates(parts, entry.time, *changes);
      if (!entry.value) continue;
      parts.extra = sequence_ = (sequence_ % INT32_MAX) + 1;
      key.clear();
      layout_.append_changelog(parts, key);
      entry.key = key;
    }
    splitter_.add(entry, max_record_bytes_, *changes);
  }
  return changes;
}

/// Those that the window had before the import.
void EntryWriter::erase_duplicates(KeyLayout::Parts parts, Timestamp time, RecordBuffer& changes) {
  KeyRange range{"", ""};
  layout_.append_local(parts, range.from);
  if (std::exchange(replaced_, range.from) == range.from) return;
  parts.extra = std::int64_t{before_.sequence} + 1;
  layout_.append_local(parts, range.to.emplace());
  const auto reader = before_.storage->reader();
  for (const auto cursor = reader->cursor(before_.table, range); cursor->next();) {
    parts.extra = KeyLayout::extra_of_local(cursor->key());
    std::string key;
    layout_.append_changelog(parts, key);
    splitter_.add({key, std::nullopt, time}, max_record_bytes_, changes);
  }
}

Changes EntryWriter::write_through_store(const RecordBuffer& entries) {
  const StoreBase base = copies_.base(index_, partition_);
  const auto reader = base.storage->reader();
  StoreEnvironment environment;
  environment.is_writable = environment.is_expiry_deferred = true;
  const auto store = TaskStore::make({spec_, topic_, base, *reader, environment});
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto [bytes, given, time] = entries[index];
    const StoreKey key =
        layout_.store_key(layout_.parse_changelog(bytes.value_or(""), time).value());
    const std::string value{given.value_or("")};
    environment.call_time = time;
    if (layout_.is_versioned()) {
      store->write_version(key.bytes, given ? &value : nullptr, time);
    } else if (!given) {
      store->erase(key);
    } else if (spec_.kind == StoreKind::timer) {
      store->set_timer(key, &value, false);
    } else {
      *static_cast<std::string*>(store->overwrite(key).value) = value;
    }
    store->keep();
    ++environment.ledger.call;
  }
  Changes changes = store->seal(max_record_bytes_);
  reader->release();
  copies_.add(index_, partition_, changes);
  return changes;
}

}  // namespace weir::detail::maintenance

#include "maintenance/store_entries.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "maintenance/reshard_journal.hpp"
#include "state/collection_head.hpp"
#include "state/timers.hpp"
#include "topology/reach.hpp"

namespace weir::detail::maintenance {

std::size_t find_logged_store(const Blueprint& blueprint, std::string_view name) {
  const auto found = std::ranges::find(blueprint.stores(), name, &StoreSpec::name);
  if (found == blueprint.stores().end()) {
    std::set<std::string_view> names;
    for (const StoreSpec& store : blueprint.stores()) names.insert(store.name);
    throw UsageError{fmt::format("there is no store {}; this build has {}", in_quotes(name),
                                 names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")))};
  }
  if (found->global_topic) {
    throw UsageError{fmt::format("store '{}' is global, so its entries are in the topic {}", name,
                                 *found->global_topic)};
  }
  if (!found->options.logged)
    throw UsageError{
        fmt::format("store '{}' has no changelog, so only `weir state` can show it", name)};
  return static_cast<std::size_t>(found - blueprint.stores().begin());
}

StoreEntries::StoreEntries(Deployment& deployment, std::size_t store)
    : blueprint_{deployment.blueprint},
      index_{store},
      store_{blueprint_.stores()[store]},
      copies_{deployment, {store}},
      cut_{deployment, copies_, Cut::Rows::left_out} {}

std::optional<Partitioner> StoreEntries::known_partitioner() const {
  for (const std::size_t source : blueprint_.sources_of(writer_of(blueprint_, index_))) {
    for (const auto& [task, checkpoint] : cut_.tasks()) {
      const auto input = checkpoint.inputs.find(blueprint_.topic(source));
      if (input != checkpoint.inputs.end() && input->second.partitioner)
        return input->second.partitioner;
    }
  }
  return std::nullopt;
}

std::optional<std::int32_t> StoreEntries::home_of(std::string_view key,
                                                  Partitioner partitioner) const {
  if (partitioner.partitions == 1) return 0;
  const auto placing = placement_.goes_by_input() ? placement_.placing_key(key) : std::nullopt;
  return placing ? std::optional{partitioner.partition_of(*placing)} : std::nullopt;
}

std::int64_t StoreEntries::generation_of(std::string_view key, StorageReader& reader,
                                         std::size_t table) const {
  std::string local;
  layout_.append_local({key, 0, KeyLayout::head}, local);
  CollectionHead head;
  if (const auto stored = reader.get(table, local))
    CollectionHeadSerde::decode(stored->value, head);
  return head.generation;
}

void StoreEntries::for_each(std::int32_t partition, const std::function<void(Entry&)>& visit) {
  const StoreBase base = copies_.base(index_, partition);
  const auto heads = base.storage->reader();
  const Timestamp floor = cut_.floor(index_, partition);
  Entry entry;
  std::optional<std::int64_t> generation;
  copies_.for_each(index_, partition, [&](const KeyLayout::Parts& parts, Stored stored) {
    if (layout_.is_of_collections()) {
      if (parts.extra == KeyLayout::packed)
        throw Error{
            fmt::format("store '{}' has an earlier form. Run the application first", store_.name)};
      if (parts.extra < 0) return;
      if (!generation || entry.key != parts.key)
        generation = generation_of(parts.key, *heads, base.table);
      entry.key = parts.key;
      if (generation != parts.extra) return;
    }
    if (store_.has_windows() ? timestamp(parts.time) < floor
                             : layout_.is_plain() && stored.time < floor)
      return;
    if (store_.kind == StoreKind::timer) {
      if (timestamp(parts.time) >= Timers::never) return;
      stored.value.remove_prefix(1);
    }
    entry.key = parts.key;
    entry.subkey = parts.subkey;
    entry.window = layout_.store_key(parts).window;
    entry.value = stored.value;
    entry.time = layout_.is_versioned() ? timestamp(parts.time) : stored.time;
    entry.partition.reset();
    if (layout_.is_versioned() && stored.time == erasure_time) entry.value.reset();
    visit(entry);
  });
}

KeyLayout::Parts StoreEntries::parts_of(const Entry& entry) const {
  KeyLayout::Parts parts = layout_.parts_of({entry.key, entry.window});
  parts.subkey = entry.subkey;
  return parts;
}

bool StoreEntries::has(std::int32_t partition, const Entry& entry) {
  const StoreBase base = copies_.base(index_, partition);
  const auto reader = base.storage->reader();
  KeyLayout::Parts parts = parts_of(entry);
  if (layout_.is_of_collections()) parts.extra = generation_of(entry.key, *reader, base.table);
  std::string local;
  layout_.append_local(parts, local);
  if (!layout_.is_versioned() && !store_.windows.duplicates)
    return reader->get(base.table, local).has_value();
  // Its last number is a version's time, or a duplicate's sequence.
  local.resize(KeyLayout::without_time(local).size());
  const KeyRange all{local, prefix_end(local)};
  return reader->cursor(base.table, all)->next();
}

}  // namespace weir::detail::maintenance

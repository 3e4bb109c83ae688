#include "state/local_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "state/memory_storage.hpp"

namespace weir::detail {
namespace {

OpenStorage in_lmdb(const std::filesystem::path& directory, std::size_t map_bytes) {
  return [=](const auto& tables, const auto& read) {
    return open_lmdb_storage(directory, tables, read, map_bytes);
  };
}

}  // namespace

LocalState::LocalState(const Blueprint& blueprint, const std::vector<std::size_t>& stores,
                       const std::optional<std::filesystem::path>& directory, std::size_t map_bytes)
    : LocalState{blueprint, stores, directory ? in_lmdb(*directory, map_bytes) : OpenStorage{},
                 directory.value_or("").string()} {}

LocalState::LocalState(const Blueprint& blueprint, const std::vector<std::size_t>& stores,
                       const OpenStorage& open, std::string_view place, InMemory in_memory)
    : blueprint_{blueprint} {
  std::vector<std::string> disk_tables;
  std::size_t memory_tables = 0;
  for (const std::size_t store : stores) {
    const StoreSpec& spec = blueprint.stores()[store];
    const bool on_disk = open && (!spec.options.in_memory || in_memory == InMemory::none);
    tables_.emplace(
        store, Table{KeyLayout{spec}, on_disk, on_disk ? disk_tables.size() : memory_tables++});
    if (on_disk) disk_tables.push_back(spec.name);
    // Reading a log again makes good a part of a flush only if it has no processor in between.
    if (on_disk && (spec.global_topic ? spec.feed != nullptr : !spec.options.logged))
      flush_only_whole();
  }
  memory_ = make_memory_storage(memory_tables);
  if (!disk_tables.empty()) {
    disk_ = open(disk_tables, [&](std::string_view bytes) {
      metadata_ = decode_local_metadata(bytes, place);
      written_metadata_ = bytes;
    });
  }
  // A store that comes back to the disk after running without it must start afresh.
  std::erase_if(metadata_.stores, [&](const auto& store) {
    return std::ranges::count(disk_tables, store.first) == 0;
  });
  for (auto& [store, table] : tables_) {
    table.metadata = &metadata_.stores[blueprint.stores()[store].name];
    if (!table.layout.takes_over(table.metadata->layout)) reset(store);
    table.metadata->layout = table.layout.signature();
    table.is_queryable = blueprint.stores()[store].options.queryable;
  }
}

void LocalState::add(std::size_t store, Changes changes) {
  if (!changes || changes->empty()) return;
  Table& table = tables_.at(store);
  const StoreSpec& spec = blueprint_.stores()[store];
  if (!spec.global_topic) {
    const auto& positions = table.metadata->positions;
    if (!table.joiner.is_midway())
      table.before_parts = positions.empty() ? 0 : positions.begin()->second;
    changes = table.joiner.join(std::move(changes), table.metadata->large_values);
  }
  for (std::size_t i = 0; !table.layout.is_plain() && i < changes->size(); ++i) {
    const std::string_view key = (*changes)[i].key.value_or("");
    const auto parts = table.layout.parse_changelog(key, (*changes)[i].time);
    if (!parts) {
      throw Error{fmt::format("{} holds the key {}, which no store like '{}' writes",
                              blueprint_.changelog(store), in_quotes(key), spec.name)};
    }
    table.metadata->clock = std::max(table.metadata->clock, parts->time);
    if (spec.windows.duplicates) {
      table.metadata->sequence =
          std::max(table.metadata->sequence, static_cast<std::int32_t>(parts->extra));
    }
  }
  std::optional<KeyFit>& fit = table.metadata->key_fit;
  if (!tracked_ || !table.is_queryable) fit.reset();
  for (std::size_t i = 0; fit && fit->hashes != 0 && i < changes->size(); ++i) {
    const auto [key, value, time] = (*changes)[i];
    const auto parts = table.layout.parse_changelog(key.value_or(""), time);
    if (value && parts && tracked_) fit->add(parts->key, tracked_->first);
  }
  if (shared_ != nullptr) shared_->add(store, changes, table.metadata->clock);
  gathered_bytes_ += changes->bytes();
  table.gathered.push_back(std::move(changes));
  is_dirty_ = true;
}

void LocalState::set_expiry(std::size_t store, Timestamp expiry) {
  tables_.at(store).expiry = expiry;
  if (shared_ != nullptr) shared_->set_expiry(store, expiry);
}

void LocalState::advance(std::size_t store, std::int32_t partition, std::int64_t offset) {
  if (position(store, partition) >= offset) return;
  const Table& table = tables_.at(store);
  if (table.metadata->positions.insert_or_assign(partition, offset).second) is_unanchored_ = true;
  is_dirty_ = true;
  if (!table.layout.is_segmented() || table.joiner.is_midway()) return;

  // A few dozen marks a retention are enough, so the last one moves until it is that far on.
  auto& marks = table.metadata->trim_marks;
  const std::int64_t spacing = blueprint_.stores()[store].windows.retention.count() / 32;
  const bool is_same = !marks.empty() && marks.back().clock == table.metadata->clock;
  const bool is_near =
      marks.size() >= 2 && marks.back().clock - marks[marks.size() - 2].clock <= spacing;
  if (is_same || is_near) marks.pop_back();
  marks.push_back({table.metadata->clock, offset});
}

void LocalState::set_last_record(std::size_t store, std::int32_t partition, Fingerprint last) {
  const bool is_first =
      tables_.at(store).metadata->last_records.insert_or_assign(partition, last).second;
  // A global store has no lineage, so nothing else tells which topic of that name it follows.
  if (is_first && blueprint_.stores()[store].global_topic) is_unanchored_ = true;
}

void LocalState::mark_caught_up(std::size_t store, Timestamp now) {
  // Only hours matter here, which spares an idle store its writes.
  Timestamp& caught_up_at = tables_.at(store).metadata->caught_up_at;
  is_dirty_ = is_dirty_ || now - caught_up_at > std::chrono::minutes{10};
  if (is_dirty_) caught_up_at = now;
}

void LocalState::reset(std::size_t store) {
  Table& table = tables_.at(store);
  withdraw();
  *table.metadata = {table.layout.signature()};
  if (tracked_ && table.is_queryable) table.metadata->key_fit = {tracked_->second};
  table.gathered.clear();
  table.spilled.reset();
  table.expired_offset = 0;
  table.joiner = {};
  table.flushed_clock = -1;
  table.is_reset = is_dirty_ = is_unanchored_ = true;
}

void LocalState::set_lineage(Lineage lineage) {
  if (std::exchange(metadata_.lineage, lineage) != lineage) is_dirty_ = is_unanchored_ = true;
}

void LocalState::set_manifest_id(TopicId id) {
  if (std::exchange(metadata_.manifest_id, id) != id) is_dirty_ = true;
}

void LocalState::set_last_commit(LocalMetadata::Commit commit) {
  // A commit that only moves times on is not worth a write.
  is_dirty_ = is_dirty_ || commit.empty() != metadata_.last_commit.empty();
  metadata_.last_commit = std::move(commit);
}

void LocalState::forget_input_offsets() {
  metadata_.input_offsets.clear();
  metadata_.last_commit.clear();
}

void LocalState::set_input_offset(const std::string& topic, std::int64_t offset) {
  if (std::exchange(metadata_.input_offsets[topic], offset) != offset) is_dirty_ = true;
}

bool LocalState::spill() {
  const auto folder = disk_ ? disk_->folder() : std::nullopt;
  const auto is_full = [](const auto& each) {
    return each.second.spilled && each.second.spilled->is_full();
  };
  if (!folder || is_unanchored_ || is_only_whole_ || std::ranges::any_of(tables_, is_full))
    return false;
  withdraw();
  for (auto& [store, table] : tables_) {
    if (!table.is_on_disk || table.gathered.empty()) continue;
    if (!table.spilled) table.spilled = std::make_unique<SortedRuns>(*folder);
    table.spilled->add({std::exchange(table.gathered, {}), table.layout, table.clock()});
  }
  if (!write(false)) return false;
  for (auto& [store, table] : tables_) table.gathered.clear();
  gathered_bytes_ = 0;
  return has_spilled_ = true;
}

/// Under the old metadata, so that after a crash the logs are read again from before all of it.
bool LocalState::write_spilled(Table& table) {
  if (!table.spilled) return true;
  table.spilled->add({std::exchange(table.gathered, {}), table.layout, table.clock()});
  const bool is_written = table.spilled->merge([&](Changes local) {
    std::vector<TableWrite> writes(table.index + 1);
    writes.back().changes = {{}, table.layout, table.clock(), std::move(local)};
    return disk_->write(writes, written_metadata_, Atomicity::metadata_last);
  });
  if (is_written) table.spilled.reset();
  return is_written;
}

bool LocalState::flush() {
  if (!is_dirty_) return true;
  for (auto& [store, table] : tables_) {
    if (!write_spilled(table)) return false;
  }
  if ((disk_ && !write(true)) || !write(false)) return false;
  for (auto& [store, table] : tables_) {
    table.gathered.clear();
    table.is_reset = false;
    table.flushed_clock = table.clock();
    forget_expired(table.metadata->large_values, table.layout, table.clock());
    auto& marks = table.metadata->trim_marks;
    const std::int64_t earliest = table.layout.earliest_live(table.clock());
    const auto live =
        std::ranges::find_if(marks, [&](const TrimMark& mark) { return mark.clock >= earliest; });
    if (live == marks.begin()) continue;
    table.expired_offset = std::prev(live)->offset;
    marks.erase(marks.begin(), std::prev(live));
  }
  gathered_bytes_ = 0;
  is_dirty_ = is_unanchored_ = has_spilled_ = false;
  if (shared_ != nullptr) share_stores();
  return true;
}

bool LocalState::write(bool on_disk) {
  std::vector<TableWrite> writes;
  LocalMetadata durable = metadata_;
  for (auto& [store, table] : tables_) {
    if (table.is_on_disk != on_disk) {
      durable.stores.erase(blueprint_.stores()[store].name);
      continue;
    }
    if (table.joiner.is_midway()) {
      StoreMetadata& stored = durable.stores[blueprint_.stores()[store].name];
      for (auto& [partition, position] : stored.positions) position = table.before_parts;
      stored.last_records.clear();
    }
    writes.resize(std::max(writes.size(), table.index + 1));
    writes[table.index] = {
        table.is_reset,
        {table.gathered, table.layout, table.clock(), sweep_versions(store, table)},
        table.layout.expired_below(table.clock())};
  }
  const Atomicity atomicity =
      is_only_whole_ || is_unanchored_ ? Atomicity::all_or_nothing : Atomicity::metadata_last;
  if (!on_disk) return memory_->write(writes, {}, atomicity);
  std::string bytes = encode(durable);
  if (!disk_->write(writes, bytes, atomicity)) return false;
  written_metadata_ = std::move(bytes);
  return true;
}

/// Looks at a little more than is written, so the walk keeps up with the store's growth.
Changes LocalState::sweep_versions(std::size_t store, Table& table) {
  if (!table.layout.is_versioned() || table.flushed_clock < 0) return nullptr;
  std::size_t count = 256;
  for (const Changes& changes : table.gathered) count += 2 * changes->size();
  const Duration history = blueprint_.stores()[store].windows.retention;
  return table.sweep.next(*(table.is_on_disk ? disk_ : memory_)->reader(), table.index,
                          timestamp(table.flushed_clock) - history, count);
}

std::optional<std::int64_t> LocalState::position(std::size_t store, std::int32_t partition) const {
  const auto& positions = metadata(store).positions;
  const auto found = positions.find(partition);
  if (found == positions.end()) return std::nullopt;
  return found->second;
}

StoreBase LocalState::base_of(const Table& table) const {
  return {table.is_on_disk ? disk_ : memory_, table.index, table.metadata->clock,
          table.metadata->sequence, table.expiry};
}

StoreBases LocalState::bases() const {
  StoreBases bases;
  for (const auto& [store, table] : tables_) {
    bases[store] = base_of(table);
    if (!table.metadata->large_values.empty())
      bases[store].large_values = std::make_shared<LargeValues>(table.metadata->large_values);
  }
  return bases;
}

void LocalState::offer(SharedCopy& copy, const SharedCopy::Role& role) {
  if (shared_ == nullptr) {
    const auto tables = tables_ | std::views::values;
    if (has_spilled_ || std::ranges::any_of(tables, &Table::is_reset) ||
        std::ranges::none_of(tables, &Table::is_queryable))
      return;
    shared_ = &copy;
    share_stores();
  }
  copy.offer(role);
}

void LocalState::share_stores() {
  for (const auto& [store, table] : tables_) {
    if (table.is_queryable) shared_->set_store(store, table.layout, base_of(table), table.gathered);
  }
}

void LocalState::withdraw() {
  if (shared_ != nullptr) std::exchange(shared_, nullptr)->withdraw();
}

void LocalState::track_keys(std::int32_t partition, std::int32_t partitions) {
  tracked_ = {partition, partitions};
  for (auto& [store, table] : tables_) {
    std::optional<KeyFit>& fit = table.metadata->key_fit;
    if (!table.is_queryable || (fit && fit->partitions == partitions)) continue;
    fit = {partitions};
    // What has yet to be written is not searched, so it may lie anywhere.
    if (!table.gathered.empty() || table.spilled) fit->hashes = 0;
    if (table.is_reset) continue;
    const auto reader = base_of(table).storage->reader();
    const KeyRange all;
    std::string scratch;
    for (const auto cursor = reader->cursor(table.index, all); fit->hashes != 0 && cursor->next();)
      fit->add(table.layout.parse_local(cursor->key(), scratch).key, partition);
  }
}

std::unique_ptr<LocalState> open_local_state(const Blueprint& blueprint,
                                             const std::vector<std::size_t>& stores,
                                             const std::filesystem::path& directory,
                                             const Log& log) {
  try {
    return std::make_unique<LocalState>(blueprint, stores, directory);
  } catch (const DamagedFiles& damage) {
    const std::filesystem::path aside = directory.string() + ".damaged";
    std::filesystem::remove_all(aside);
    std::filesystem::rename(directory, aside);
    log.warning("{}. It is set aside in {}, and the stores that have a changelog are rebuilt",
                damage.what(), aside.string());
    return std::make_unique<LocalState>(blueprint, stores, directory);
  }
}

}  // namespace weir::detail

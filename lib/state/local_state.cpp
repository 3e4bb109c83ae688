#include "state/local_state.hpp"

#include <fmt/core.h>

#include <algorithm>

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
                       const OpenStorage& open, std::string_view place)
    : blueprint_{blueprint} {
  std::vector<std::string> disk_tables;
  std::size_t memory_tables = 0;
  for (const std::size_t store : stores) {
    const StoreSpec& spec = blueprint.stores()[store];
    const bool on_disk = open && !spec.options.in_memory;
    copies_.emplace(store,
                    Copy{KeyLayout{spec}, on_disk, on_disk ? disk_tables.size() : memory_tables++});
    if (on_disk) disk_tables.push_back(spec.name);
    // Reading a log again makes good a part of a flush only if it has no processor in between.
    if (on_disk && (spec.global_topic ? spec.feed != nullptr : !spec.options.logged))
      flush_only_whole();
  }
  memory_ = make_memory_storage(memory_tables);
  if (!disk_tables.empty()) {
    disk_ = open(disk_tables,
                 [&](std::string_view bytes) { metadata_ = decode_local_metadata(bytes, place); });
  }
  // A store that comes back to the disk after running without it must start afresh.
  std::erase_if(metadata_.stores, [&](const auto& store) {
    return std::ranges::count(disk_tables, store.first) == 0;
  });
  for (auto& [store, copy] : copies_) {
    copy.metadata = &metadata_.stores[blueprint.stores()[store].name];
    if (copy.metadata->layout != copy.layout.signature()) reset(store);
  }
}

void LocalState::add(std::size_t store, Changes changes) {
  if (!changes || changes->empty()) return;
  Copy& copy = copies_.at(store);
  const StoreSpec& spec = blueprint_.stores()[store];
  for (std::size_t i = 0; !copy.layout.is_plain() && i < changes->size(); ++i) {
    const std::string_view key = (*changes)[i].key.value_or("");
    const auto parts = copy.layout.parse_changelog(key, (*changes)[i].time);
    if (!parts) {
      throw Error{fmt::format("{} holds the key {}, which no store like '{}' writes",
                              blueprint_.changelog(store), in_quotes(key), spec.name)};
    }
    copy.metadata->clock = std::max(copy.metadata->clock, parts->time);
    if (spec.windows.duplicates) {
      copy.metadata->sequence =
          std::max(copy.metadata->sequence, static_cast<std::int32_t>(parts->extra));
    }
  }
  gathered_bytes_ += changes->bytes();
  copy.gathered.push_back(std::move(changes));
  is_dirty_ = true;
}

void LocalState::advance(std::size_t store, std::int32_t partition, std::int64_t offset) {
  if (position(store, partition) >= offset) return;
  const Copy& copy = copies_.at(store);
  if (copy.metadata->positions.insert_or_assign(partition, offset).second) is_unanchored_ = true;
  is_dirty_ = true;
  if (!copy.layout.is_segmented()) return;

  // A few dozen marks a retention are enough, so the last one moves until it is that far on.
  auto& marks = copy.metadata->trim_marks;
  const std::int64_t spacing = blueprint_.stores()[store].windows.retention.count() / 32;
  const bool is_same = !marks.empty() && marks.back().clock == copy.metadata->clock;
  const bool is_near =
      marks.size() >= 2 && marks.back().clock - marks[marks.size() - 2].clock <= spacing;
  if (is_same || is_near) marks.pop_back();
  marks.push_back({copy.metadata->clock, offset});
}

void LocalState::set_last_record(std::size_t store, std::int32_t partition, Fingerprint last) {
  const bool is_first =
      copies_.at(store).metadata->last_records.insert_or_assign(partition, last).second;
  // A global store has no lineage, so nothing else tells which topic of that name it follows.
  if (is_first && blueprint_.stores()[store].global_topic) is_unanchored_ = true;
}

void LocalState::mark_caught_up(std::size_t store, Timestamp now) {
  // Only hours matter here, which spares an idle store its writes.
  Timestamp& caught_up_at = copies_.at(store).metadata->caught_up_at;
  is_dirty_ = is_dirty_ || now - caught_up_at > std::chrono::minutes{10};
  if (is_dirty_) caught_up_at = now;
}

void LocalState::reset(std::size_t store) {
  Copy& copy = copies_.at(store);
  *copy.metadata = {copy.layout.signature()};
  copy.gathered.clear();
  copy.expired_offset = 0;
  copy.flushed_clock = -1;
  copy.is_reset = is_dirty_ = is_unanchored_ = true;
}

void LocalState::rebase(std::size_t store, std::int32_t partition, std::int64_t offset,
                        std::optional<Fingerprint> last) {
  Copy& copy = copies_.at(store);
  copy.metadata->positions.erase(partition);
  copy.metadata->last_records.erase(partition);
  copy.metadata->trim_marks.clear();
  copy.expired_offset = 0;
  advance(store, partition, offset);
  if (last) set_last_record(store, partition, *last);
}

void LocalState::set_lineage(Lineage lineage) {
  if (std::exchange(metadata_.lineage, lineage) != lineage) is_dirty_ = is_unanchored_ = true;
}

void LocalState::forget_input_offsets() { metadata_.input_offsets.clear(); }

void LocalState::set_input_offset(const std::string& topic, std::int64_t offset) {
  if (std::exchange(metadata_.input_offsets[topic], offset) != offset) is_dirty_ = true;
}

bool LocalState::flush() {
  if (!is_dirty_) return true;
  if ((disk_ && !write(true)) || !write(false)) return false;
  for (auto& [store, copy] : copies_) {
    copy.gathered.clear();
    copy.is_reset = false;
    copy.flushed_clock = copy.clock();
    auto& marks = copy.metadata->trim_marks;
    const std::int64_t earliest = copy.layout.earliest_live(copy.clock());
    const auto live =
        std::ranges::find_if(marks, [&](const TrimMark& mark) { return mark.clock >= earliest; });
    if (live == marks.begin()) continue;
    copy.expired_offset = std::prev(live)->offset;
    marks.erase(marks.begin(), std::prev(live));
  }
  gathered_bytes_ = 0;
  is_dirty_ = is_unanchored_ = false;
  return true;
}

bool LocalState::write(bool on_disk) {
  std::vector<TableWrite> tables;
  LocalMetadata durable = metadata_;
  for (auto& [store, copy] : copies_) {
    if (copy.is_on_disk != on_disk) {
      durable.stores.erase(blueprint_.stores()[store].name);
      continue;
    }
    tables.resize(std::max(tables.size(), copy.table + 1));
    tables[copy.table] = {copy.is_reset,
                          {copy.gathered, copy.layout, copy.clock(), sweep_versions(store, copy)},
                          copy.layout.expired_below(copy.clock())};
  }
  const Atomicity atomicity =
      is_only_whole_ || is_unanchored_ ? Atomicity::all_or_nothing : Atomicity::metadata_last;
  return on_disk ? disk_->write(tables, encode(durable), atomicity)
                 : memory_->write(tables, {}, atomicity);
}

/// Looks at a little more than is written, so the walk keeps up with the store's growth.
Changes LocalState::sweep_versions(std::size_t store, Copy& copy) {
  if (!copy.layout.is_versioned() || copy.flushed_clock < 0) return nullptr;
  std::size_t count = 256;
  for (const Changes& changes : copy.gathered) count += 2 * changes->size();
  const Duration history = blueprint_.stores()[store].windows.retention;
  return copy.sweep.next(*(copy.is_on_disk ? disk_ : memory_)->reader(), copy.table,
                         timestamp(copy.flushed_clock) - history, count);
}

std::optional<std::int64_t> LocalState::position(std::size_t store, std::int32_t partition) const {
  const auto& positions = metadata(store).positions;
  const auto found = positions.find(partition);
  if (found == positions.end()) return std::nullopt;
  return found->second;
}

StoreBases LocalState::bases() const {
  StoreBases bases;
  for (const auto& [store, copy] : copies_) {
    bases[store] = {copy.is_on_disk ? disk_ : memory_, copy.table, copy.metadata->clock,
                    copy.metadata->sequence, copy.expiry};
  }
  return bases;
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

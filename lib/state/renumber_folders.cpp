#include "state/renumber_folders.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

bool has_fingerprints(const StoreMetadata& store) {
  return std::ranges::all_of(store.positions, [&](const auto& position) {
    return position.second == 0 || store.last_records.contains(position.first);
  });
}

class Folders {
 public:
  Folders(StateDirectory& directory, const Blueprint& blueprint, const Log& log)
      : directory_{directory}, blueprint_{blueprint}, log_{log} {}

  std::map<TaskId, LocalMetadata> renumber() {
    std::set<std::int32_t> partitions;
    const std::vector<TaskId> found = directory_.tasks();
    for (const TaskId folder : found) {
      folders_[folder] = read(folder);
      partitions.insert(folder.partition);
    }
    for (const TaskId folder : found) {
      if (!is_misplaced(folder)) continue;
      TaskId spare{count(), folder.partition};
      while (folders_.contains(spare)) ++spare.subtopology;
      rename(folder, spare);
    }
    for (const std::int32_t partition : partitions) {
      for (TaskId task{0, partition}; task.subtopology < count(); ++task.subtopology) {
        for (const std::size_t store : blueprint_.stores_of(task)) {
          const StoreSpec& spec = blueprint_.stores()[store];
          if (!spec.options.in_memory) fetch(spec.name, task);
        }
      }
    }
    return std::move(folders_);
  }

 private:
  [[nodiscard]] std::int32_t count() const {
    return static_cast<std::int32_t>(blueprint_.subtopologies().size());
  }

  LocalMetadata read(TaskId folder) try {
    const std::string bytes = directory_.metadata(folder);
    return bytes.empty() ? LocalMetadata{}
                         : decode_local_metadata(bytes, "the folder " + folder.name());
  } catch (const DamagedFiles&) {
    // Whoever opens them sets them aside, and says so.
    return {};
  }

  [[nodiscard]] bool holds(TaskId folder, const std::string& store) const {
    return folders_.contains(folder) && folders_.at(folder).stores.contains(store);
  }

  [[nodiscard]] bool is_misplaced(TaskId folder) const {
    return folder.subtopology < count() && !folders_.at(folder).stores.empty() &&
           std::ranges::none_of(
               blueprint_.stores_of(folder),
               [&](std::size_t store) { return holds(folder, blueprint_.stores()[store].name); });
  }

  void rename(TaskId from, TaskId to) {
    directory_.rename(from, to);
    folders_[to] = std::move(folders_.extract(from).mapped());
  }

  void fetch(const std::string& store, TaskId task) {
    if (holds(task, store)) return;
    std::optional<TaskId> source;
    const auto age = [&](TaskId folder) {
      return folders_.at(folder).stores.at(store).caught_up_at;
    };
    for (const auto& [folder, metadata] : folders_) {
      if (folder.partition != task.partition || !metadata.stores.contains(store)) continue;
      if (!source || age(folder) > age(*source)) source = folder;
    }
    if (!source) return;
    const bool is_empty = !folders_.contains(task) || folders_.at(task).stores.empty();
    if (is_empty && folders_.erase(task) > 0) directory_.remove(task);
    if (is_empty && source->subtopology >= count()) {
      rename(*source, task);
    } else if (!move_table(store, *source, task)) {
      return;
    }
    log_.info("the files of store {} now belong to task {}", store, task.name());
  }

  /// For a sub-topology that was split, or two that were joined. Those go on under the higher of
  /// their lineages, and so only fingerprints can still show a copy to be of another history.
  bool move_table(const std::string& store, TaskId from, TaskId to) try {
    LocalMetadata& source = folders_.at(from);
    LocalMetadata& target = folders_[to];
    const auto is_checkable = [](const auto& each) { return has_fingerprints(each.second); };
    if (!target.stores.empty() && target.lineage != source.lineage &&
        !(has_fingerprints(source.stores.at(store)) &&
          std::ranges::all_of(target.stores, is_checkable))) {
      return false;
    }
    const auto old_files = directory_.storage(from)({store}, [](std::string_view) {});
    const auto new_files = directory_.storage(to)({store}, [](std::string_view) {});
    write(*new_files, {true}, target);
    copy_table(*old_files, *new_files, target);
    target.manifest_id = source.manifest_id;
    target.last_commit.insert(source.last_commit.begin(), source.last_commit.end());
    target.lineage = std::max(target.lineage, source.lineage);
    target.input_offsets.insert(source.input_offsets.begin(), source.input_offsets.end());
    target.stores.insert(source.stores.extract(store));
    write(*new_files, {}, target);
    write(*old_files, {true}, source);
    return true;
  } catch (const DamagedFiles&) {
    return false;
  }

  static void copy_table(Storage& from, Storage& to, const LocalMetadata& metadata) {
    constexpr std::size_t batch_bytes = 4U << 20U;
    const KeyLayout as_they_are{StoreSpec{"", StoreKind::key_value}};
    const KeyRange all{""};
    const auto reader = from.reader();
    const auto cursor = reader->cursor(0, all);
    for (bool has_more = cursor->next(); has_more;) {
      const auto batch = std::make_shared<RecordBuffer>();
      for (; has_more && batch->bytes() < batch_bytes; has_more = cursor->next())
        batch->add(cursor->key(), cursor->stored().value, cursor->stored().time);
      write(to, {false, {{batch}, as_they_are, -1}}, metadata);
    }
  }

  static void write(Storage& files, TableWrite table, const LocalMetadata& metadata) {
    std::vector<TableWrite> tables;
    tables.push_back(std::move(table));
    while (!files.write(tables, encode(metadata), Atomicity::all_or_nothing)) {
    }
  }

  StateDirectory& directory_;
  const Blueprint& blueprint_;
  const Log& log_;
  std::map<TaskId, LocalMetadata> folders_;
};

}  // namespace

std::map<TaskId, LocalMetadata> renumber_folders(StateDirectory& directory,
                                                 const Blueprint& blueprint, const Log& log) {
  return Folders{directory, blueprint, log}.renumber();
}

}  // namespace weir::detail

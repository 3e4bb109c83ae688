#include "disk.hpp"

#include "state/memory_storage.hpp"

namespace weir::simulation {
namespace {

using detail::TaskId;

struct Mount {
  Disk& disk;
  Host& host;
  DiskObserver observer;
};

/// Reads come from Weir's storage in memory, and writes go to the disk as well.
class DiskStorage final : public detail::Storage {
 public:
  DiskStorage(Mount mount, std::optional<TaskId> task, std::vector<std::string> names,
              const Disk::Files& files)
      : mount_{std::move(mount)},
        task_{task},
        names_{std::move(names)},
        memory_{detail::make_memory_storage(names_.size())} {
    std::vector<detail::TableWrite> tables(names_.size());
    const detail::KeyLayout plain{detail::StoreSpec{"", detail::StoreKind::key_value}};
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!files.tables.contains(names_[i])) continue;
      const auto records = std::make_shared<detail::RecordBuffer>();
      for (const auto& [key, cell] : files.tables.at(names_[i]))
        records->add(key, cell.first, cell.second);
      tables[i].changes = {{records}, plain, -1};
    }
    static_cast<void>(memory_->write(tables, {}, {}));
  }

  std::unique_ptr<detail::StorageReader> reader() override { return memory_->reader(); }

  bool write(const std::vector<detail::TableWrite>& tables, std::string_view metadata,
             detail::Atomicity atomicity) override {
    auto& [disk, host, observer] = mount_;
    if (!host.is_dead) {
      if (scheduler().now() < disk.busy_until && scheduler().percent(70)) return false;
      host.step();
      if (host.is_dead && atomicity == detail::Atomicity::metadata_last) {
        scheduler().log(host, "a write to disk is torn");
        apply(tables, scheduler().between(0, 8));
      } else if (!host.is_dead) {
        apply(tables, INT64_MAX);
        disk.files[task_].metadata = metadata;
        if (task_) observer(*task_, disk.files[task_]);
        host.step();
      }
    }
    return memory_->write(tables, metadata, atomicity);
  }

 private:
  void apply(const std::vector<detail::TableWrite>& tables, std::int64_t most_changes) {
    for (std::size_t i = 0; i < tables.size(); ++i) {
      Disk::Files::Table& table = mount_.disk.files[task_].tables[names_[i]];
      if (tables[i].clear) table.clear();
      for (std::size_t change = 0; change < tables[i].changes.size(); ++change) {
        if (most_changes-- == 0) return;
        const auto [key, value, time] = tables[i].changes.walk(change);
        if (value) {
          table[std::string{*key}] = {std::string{*value}, time};
        } else {
          table.erase(std::string{*key});
        }
      }
      table.erase(table.begin(), table.lower_bound(tables[i].erase_below));
    }
  }

  Mount mount_;
  std::optional<TaskId> task_;
  std::vector<std::string> names_;
  std::shared_ptr<detail::Storage> memory_;
};

class DiskDirectory final : public detail::StateDirectory {
 public:
  explicit DiskDirectory(Mount mount) : mount_{std::move(mount)}, id_{mount_.disk.id} {}

  [[nodiscard]] std::int64_t id() const override { return id_; }

  [[nodiscard]] std::vector<TaskId> tasks() const override {
    std::vector<TaskId> tasks;
    for (const auto& [task, files] : mount_.disk.files) {
      if (task) tasks.push_back(*task);
    }
    return tasks;
  }

  std::unique_ptr<detail::LocalState> open(const detail::Blueprint& blueprint,
                                           std::optional<TaskId> task,
                                           const detail::Log& /*log*/) override {
    return std::make_unique<detail::LocalState>(blueprint, blueprint.stores_of(task), folder(task),
                                                "the disk");
  }

  detail::OpenStorage storage(TaskId task) override { return folder(task); }

  void rename(TaskId from, TaskId to) override {
    mount_.host.step();
    if (!mount_.host.is_dead)
      mount_.disk.files[to] = std::move(mount_.disk.files.extract(from).mapped());
  }

  [[nodiscard]] std::optional<std::size_t> bytes(TaskId /*task*/) const override { return {}; }
  bool remove(TaskId task) override {
    return !mount_.host.is_dead && mount_.disk.files.erase(task) > 0;
  }

 private:
  detail::OpenStorage folder(std::optional<TaskId> task) {
    return [this, task](const std::vector<std::string>& names, const auto& read_metadata) {
      const Disk::Files none;
      const Disk::Files& files =
          mount_.disk.files.contains(task) ? mount_.disk.files.at(task) : none;
      if (!files.metadata.empty()) read_metadata(files.metadata);
      return std::make_shared<DiskStorage>(mount_, task, names, files);
    };
  }

  Mount mount_;
  std::int64_t id_;
};

}  // namespace

std::unique_ptr<detail::StateDirectory> mount(Disk& disk, Host& host, DiskObserver observer) {
  return std::make_unique<DiskDirectory>(Mount{disk, host, std::move(observer)});
}

}  // namespace weir::simulation

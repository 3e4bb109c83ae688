#include "state/state_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <cerrno>
#include <future>

#include "base/clock.hpp"
#include "base/locked.hpp"
#include "base/text.hpp"
#include "state/lmdb_integrity.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

/// Two live processes with one id would take each other for restarts, so a copied folder or a
/// cloned machine must give another: the stored number is mixed with the file's inode and the
/// host's name.
std::int64_t identify(int file) {
  std::array<char, 256> text{};
  const ssize_t size = pread(file, text.data(), text.size(), 0);
  std::string identity{text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  if (identity.empty()) {
    identity = fmt::format("{}\n", random_id());
    if (pwrite(file, identity.data(), identity.size(), 0) < 0) return random_id();
  }
  struct stat status{};
  text.fill('\0');
  if (fstat(file, &status) != 0 || gethostname(text.data(), text.size() - 1) != 0)
    return random_id();
  identity += fmt::format("{} {} {}", status.st_dev, status.st_ino, text.data());
  return static_cast<std::int64_t>(XXH64(identity.data(), identity.size(), 0) >> 1U);
}

class LockedDirectory final : public StateDirectory {
 public:
  explicit LockedDirectory(std::filesystem::path path) : path_{std::move(path)} {
    std::error_code error;
    std::filesystem::create_directories(path_, error);
    if (!error) {
      lock_ = ::open((path_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
      if (lock_ < 0 || flock(lock_, LOCK_EX | LOCK_NB) != 0)
        error = {errno, std::generic_category()};
    }
    if (!error) {
      id_ = identify(lock_);
      std::filesystem::remove_all(path_ / trash, error);
      return;
    }
    if (lock_ >= 0) close(lock_);
    if (error == std::errc::operation_would_block) {
      throw Error{fmt::format(
          "the state directory {} is locked by another process; give each its own state.dir",
          path_.string())};
    }
    throw Error{
        fmt::format("cannot use the state directory {}: {}", path_.string(), error.message())};
  }

  ~LockedDirectory() override {
    removals_.set({});
    close(lock_);
  }

  [[nodiscard]] std::int64_t id() const override { return id_; }

  [[nodiscard]] std::vector<TaskId> tasks() const override {
    std::vector<TaskId> tasks;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator{path_, gone}) {
      const std::string name = entry.path().filename();
      const std::size_t split = name.find('_');
      if (split == std::string::npos) continue;
      const auto subtopology = parse_number<std::int32_t>(name.substr(0, split));
      const auto partition = parse_number<std::int32_t>(name.substr(split + 1));
      if (subtopology >= 0 && partition >= 0) tasks.push_back({*subtopology, *partition});
    }
    return tasks;
  }

  std::unique_ptr<LocalState> open(const Blueprint& blueprint, std::optional<TaskId> task,
                                   const Log& log) override {
    return open_local_state(blueprint, blueprint.stores_of(task),
                            path_ / (task ? task->name() : "global"), log);
  }

  OpenStorage storage(TaskId task) override {
    return [folder = path_ / task.name()](const auto& tables, const auto& read_metadata) {
      return open_lmdb_storage(folder, tables, read_metadata, initial_map_bytes);
    };
  }

  std::string metadata(TaskId task) override {
    std::string metadata;
    const auto contents = lmdb::inspect(path_ / task.name(), lmdb::Depth::metadata, &metadata);
    return contents == lmdb::Contents::with_checksums ? metadata : "";
  }

  void rename(TaskId from, TaskId to) override {
    std::filesystem::rename(path_ / from.name(), path_ / to.name());
  }

  [[nodiscard]] std::optional<std::size_t> bytes(TaskId task) const override {
    std::error_code none;
    const auto size = std::filesystem::file_size(path_ / task.name() / "data.mdb", none);
    return none ? std::nullopt : std::optional{size};
  }

  bool remove(TaskId task) override {
    std::error_code error;
    const std::filesystem::path aside = path_ / trash / std::to_string(random_id());
    if (!std::filesystem::exists(path_ / task.name(), error)) return false;
    std::filesystem::create_directory(path_ / trash, error);
    std::filesystem::rename(path_ / task.name(), aside, error);
    // A full disk may have no room for that.
    if (error) return std::filesystem::remove_all(path_ / task.name(), error) > 0 && !error;
    auto removals = removals_.lock();
    std::erase_if(removals.value, [](const std::future<void>& each) {
      return each.wait_for(Duration{0}) == std::future_status::ready;
    });
    removals.value.push_back(
        std::async(std::launch::async, [aside] { std::filesystem::remove_all(aside); }));
    return true;
  }

 private:
  /// Freeing a large file can take seconds, for which the coordinator must not fall silent.
  static constexpr std::string_view trash = "deleted";

  Locked<std::vector<std::future<void>>> removals_;
  std::filesystem::path path_;
  int lock_ = -1;
  std::int64_t id_ = 0;
};

}  // namespace

std::unique_ptr<StateDirectory> lock_state_directory(const std::filesystem::path& path) {
  return std::make_unique<LockedDirectory>(path);
}

}  // namespace weir::detail

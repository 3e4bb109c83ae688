#pragma once

#include "base/task_id.hpp"
#include "state/local_state.hpp"

namespace weir::detail {

/// Where a process keeps its local copies. Safe to use from any thread.
class StateDirectory {
 public:
  StateDirectory() = default;
  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  virtual ~StateDirectory() = default;

  /// Stays the same across restarts, and differs in a copy of the folder.
  [[nodiscard]] virtual std::int64_t id() const = 0;
  /// Those that have files here.
  [[nodiscard]] virtual std::vector<TaskId> tasks() const = 0;
  /// No task stands for the global stores.
  virtual std::unique_ptr<LocalState> open(const Blueprint& blueprint, std::optional<TaskId> task,
                                           const Log& log) = 0;
  /// A folder's tables, whichever topology they belong to. Throws DamagedFiles.
  virtual OpenStorage storage(TaskId task) = 0;
  /// What was last written with them, for which they need not be checked. Throws DamagedFiles.
  virtual std::string metadata(TaskId task) {
    std::string metadata;
    storage(task)({}, [&](std::string_view bytes) { metadata = bytes; });
    return metadata;
  }
  /// `to` has no files.
  virtual void rename(TaskId from, TaskId to) = 0;
  /// Empty if it has no files.
  [[nodiscard]] virtual std::optional<std::size_t> bytes(TaskId task) const = 0;
  /// Whether there was anything to remove, and it is gone. It does not wait for the disk.
  virtual bool remove(TaskId task) = 0;
};

/// An application's folder in `state.dir`, locked against other processes. Throws Error if it is in
/// use or cannot be made.
std::unique_ptr<StateDirectory> lock_state_directory(const std::filesystem::path& path);

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/task_id.hpp"

namespace weir::detail {

/// An application's folder in `state.dir`, locked against other processes while this lives.
class StateDirectory {
 public:
  /// Throws Error if it is in use or cannot be made.
  explicit StateDirectory(std::filesystem::path path);
  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  ~StateDirectory();

  /// Stays the same across restarts, and differs in a copy of the folder.
  [[nodiscard]] std::int64_t id() const { return id_; }
  [[nodiscard]] std::filesystem::path of(TaskId task) const { return path_ / task.name(); }
  [[nodiscard]] std::filesystem::path of_global_stores() const { return path_ / "global"; }
  /// The tasks that have files here.
  [[nodiscard]] std::vector<TaskId> tasks() const;

 private:
  std::filesystem::path path_;
  int lock_ = -1;
  std::int64_t id_ = 0;
};

}  // namespace weir::detail

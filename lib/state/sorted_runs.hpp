#pragma once

#include <functional>

#include "base/spill_file.hpp"
#include "state/last_changes.hpp"

namespace weir::detail {

/// More changes than memory holds, on their way to a table. Each lot that went there by itself
/// would touch most of the table's pages, but merged they touch each page once.
class SortedRuns {
 public:
  explicit SortedRuns(std::filesystem::path directory) : file_{std::move(directory)} {}

  void add(const LastChanges& changes);
  /// A merge holds a block of each run in memory.
  [[nodiscard]] bool is_full() const { return starts_.size() >= 512; }
  /// Gives each key's last change, in order and with local keys. False as soon as `write` gives it.
  bool merge(const std::function<bool(Changes)>& write) const;

 private:
  SpillFile file_;
  /// Each run's first block.
  std::vector<std::size_t> starts_;
};

}  // namespace weir::detail

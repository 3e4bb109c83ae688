#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "state/store_set.hpp"
#include "task/checkpoint.hpp"
#include "task/task_output.hpp"
#include "weir/application.hpp"

namespace weir::detail {

/// Can take back all that a unit of work did to a task: a call into a processor, or a row that is
/// isolated within one.
class UndoLog {
 public:
  UndoLog(StoreSet& stores, TaskOutput& output, Totals& totals, SavedNumbers& saved)
      : stores_{stores}, output_{output}, totals_{totals}, saved_{saved} {}

  void begin();
  /// These end the innermost unit. The caller ends the stores' call, if that was the outermost.
  void keep();
  void undo();

  /// Counts a drop as a part of the present unit.
  void drop(std::string_view reason);
  /// For what the present unit has changed outside the stores.
  void on_undo(std::function<void()> restore);

 private:
  struct Mark {
    std::size_t early_output;
    std::size_t transactional_output;
    std::int64_t written;
    std::int64_t expired_writes;
    std::size_t numbers;
    std::size_t drops;
    std::size_t restores;
  };

  void end(bool is_kept);

  StoreSet& stores_;
  TaskOutput& output_;
  Totals& totals_;
  SavedNumbers& saved_;
  std::vector<Mark> marks_;
  std::vector<std::pair<std::int64_t*, std::int64_t>> numbers_;
  std::vector<decltype(Totals::dropped)::iterator> drops_;
  std::vector<std::function<void()>> restores_;
};

}  // namespace weir::detail

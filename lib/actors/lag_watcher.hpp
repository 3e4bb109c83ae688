#pragma once

#include <set>
#include <vector>

#include "actors/errands.hpp"
#include "actors/supervisor.hpp"

namespace weir::detail {

/// The part of the coordinator that asks the broker whether any input is left, in this process or
/// another: to run to the end, and to let time pass in idle tasks.
class LagWatcher {
 public:
  LagWatcher(Runtime& runtime, const Supervisor& supervisor, const Errands& errands);

  /// Returns when it should next be called.
  Instant step(bool is_running);
  void on_finished(TaskId task) { finishing_.erase(task); }
  /// Under `Until::end_of_input`: all is processed, punctuated and committed.
  [[nodiscard]] bool has_reached_end() const { return has_reached_end_; }

 private:
  struct Survey {
    Timestamp time;
    kafka::Offsets ends;
    /// Sub-topologies whose committed offsets have not reached those ends.
    std::set<std::size_t> lagging;
  };

  static Survey take_survey(Runtime& runtime);
  void confirm_idle(const Survey& survey) const;
  void finish_next_stage();

  Runtime& runtime_;
  const Supervisor& supervisor_;
  const Errands& errands_;
  Pace pace_;
  /// The sub-topologies whose wall-clock schedules have yet to fire a last time, the next one last.
  std::vector<std::int32_t> stages_;
  std::set<TaskId> finishing_;
  bool has_reached_end_ = false;
};

}  // namespace weir::detail

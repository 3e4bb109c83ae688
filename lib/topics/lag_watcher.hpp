#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/pace.hpp"
#include "broker/async_calls.hpp"
#include "cluster/supervisor.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// At that time a task's inputs ended at these offsets, and nothing upstream had lag.
struct InputEnds {
  std::map<std::string, std::int64_t> ends;
  Timestamp time;
};
/// The input is at its end: the task is to fire its wall-clock schedules, commit, and say so.
struct Finish {};

/// The part of the coordinator that asks the broker whether any input is left, in this process or
/// another: to run to the end, and to let time pass in idle tasks.
class LagWatcher {
 public:
  using Tell = std::function<void(TaskId, std::variant<InputEnds, Finish>)>;

  LagWatcher(Connection& kafka, const cluster::Supervisor& supervisor,
             const broker::AsyncCalls& calls, Tell tell);

  /// Returns when it should next be called.
  Instant step(bool is_running);
  void on_finished(TaskId task) {
    finishing_.erase(task);
    finished_.insert(task);
  }
  /// Under `Until::end_of_input`: all is processed, punctuated and committed.
  [[nodiscard]] bool has_reached_end() const { return has_reached_end_; }

 private:
  struct Survey {
    Timestamp time;
    broker::Offsets ends;
    /// Sub-topologies whose committed offsets have not reached those ends.
    std::set<std::size_t> lagging;
  };

  static Survey take_survey(Connection& kafka);
  void confirm_idle(const Survey& survey) const;
  void finish_stages();

  Connection& kafka_;
  const cluster::Supervisor& supervisor_;
  const broker::AsyncCalls& calls_;
  Tell tell_;
  Pace pace_;
  /// The sub-topologies, in the order in which their wall-clock schedules fire a last time.
  std::vector<std::int32_t> stages_;
  /// A task that starts again has lost what it was asked, with the rest of its uncommitted work.
  std::map<TaskId, Generation> finishing_;
  std::set<TaskId> finished_;
  bool is_running_ = false;
  bool has_reached_end_ = false;
};

}  // namespace weir::detail

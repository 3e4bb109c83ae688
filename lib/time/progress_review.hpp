#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/clock.hpp"
#include "time/arrivals.hpp"
#include "time/committed_times.hpp"
#include "time/progress.hpp"
#include "time/watermark_news.hpp"

namespace weir::detail {

/// One task's last commit, and where its inputs ended after that.
struct TaskProgress {
  struct Input {
    std::size_t source = 0;
    std::string topic;
    /// -1 if none is committed.
    std::int64_t offset = -1;
    /// Open transactions included.
    std::int64_t end = 0;
    /// Where this run stops reading, which may be before the end.
    std::int64_t goal = 0;
    /// As in Progress, if the task runs here.
    Timestamp reached = no_time;

    friend bool operator==(const Input&, const Input&) = default;
  };

  std::vector<Input> inputs;
  CommittedTimes times = {};

  friend bool operator==(const TaskProgress&, const TaskProgress&) = default;
};

using ProgressSurvey = std::map<TaskId, TaskProgress>;

/// Turns one survey after another into news for the tasks.
class ProgressReview {
 public:
  /// What a process knew before it asked the broker.
  struct Knowledge {
    [[nodiscard]] Timestamp time_of(TaskId id, const TaskProgress& task) const {
      return std::max(task.times.stream_time,
                      stream_times.contains(id) ? stream_times.at(id) : no_time);
    }

    /// For all the tasks that the survey lacks.
    std::vector<Heartbeat> heartbeats;
    /// Of its own tasks, which may be past their commits.
    std::map<TaskId, Timestamp> stream_times;
    Timestamp wall_time;
  };

  ProgressReview(const Blueprint& blueprint, Duration commit_interval,
                 std::optional<Duration> idle_after);

  void take(ProgressSurvey survey, const Knowledge& known, Instant now);
  /// What the others need to know of some of the surveyed tasks.
  [[nodiscard]] Heartbeat heartbeat(const std::function<bool(TaskId)>& is_wanted) const;
  [[nodiscard]] const ProgressSurvey& survey() const { return survey_; }
  /// `stream_time` is the task's from before the survey, which may be past its commit.
  [[nodiscard]] WatermarkNews news(TaskId task, Timestamp stream_time) const;

  /// The sub-topologies whose commits have not reached their goals, or tell of pending work.
  [[nodiscard]] std::set<std::size_t> lagging() const;
  /// Whether every task has committed all that this survey tells it.
  [[nodiscard]] bool are_watermarks_committed() const;
  /// Whether a task that others keep pace with, or wait for, has a backlog.
  [[nodiscard]] bool is_replaying() const { return is_replaying_; }
  [[nodiscard]] Instant last_change() const { return last_change_; }

 private:
  /// An input is behind while it takes long to commit what it once held.
  struct Backlog {
    std::int64_t end = 0;
    Instant since;
    bool is_behind = true;
  };
  /// Rows can come through a repartition before the heartbeat that tells of their load. So when
  /// time starts to move, that heartbeat is given a moment.
  struct Motion {
    Timestamp highest = no_time;
    Instant last_rise;
    Instant awaits_until;
  };
  /// The tasks of one component that keep pace with each other, by their times.
  struct Replay {
    std::set<std::pair<Timestamp, TaskId>> tasks;
    Timestamp slowest = no_time;
    Instant moved_at;
  };

  void review_backlog(TaskId task, const TaskProgress::Input& input);
  template <class Visit>
  void for_each_source(const std::vector<Heartbeat>& heartbeats, const Visit& visit) const;
  void review_arrivals(const Knowledge& known);
  void review_motion(const Knowledge& known);
  void review_replays(const std::vector<Heartbeat>& heartbeats);
  [[nodiscard]] Progress::Input describe(TaskId task, const TaskProgress::Input& input) const;
  [[nodiscard]] Timestamp slowest_other(TaskId task, std::size_t component) const;

  const Blueprint& blueprint_;
  Duration patience_;
  std::optional<Duration> idle_after_;
  Progress progress_{blueprint_};
  ProgressSurvey survey_;
  Instant now_;
  Instant last_change_;
  std::map<std::pair<TaskId, std::string>, Backlog> backlogs_;
  std::map<std::pair<TaskId, std::string>, Arrivals> arrivals_;
  /// By component.
  std::map<std::size_t, Arrivals::Load> loads_;
  std::map<std::size_t, Motion> motions_;
  std::map<std::size_t, Replay> replays_;
  bool is_replaying_ = false;
};

}  // namespace weir::detail

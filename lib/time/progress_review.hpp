#pragma once

#include <map>
#include <set>

#include "base/clock.hpp"
#include "time/committed_times.hpp"
#include "time/progress.hpp"
#include "time/watermark_news.hpp"

namespace weir::detail {

/// What the broker says of one task: first its commit, and then where its inputs end.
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
  ProgressReview(const Blueprint& blueprint, Duration commit_interval);

  void take(ProgressSurvey survey, Instant now);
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
  /// The tasks of one component that keep pace with each other, by their times.
  struct Replay {
    std::set<std::pair<Timestamp, TaskId>> tasks;
    Timestamp slowest = no_time;
    Instant moved_at;
  };

  void review_backlog(TaskId task, const TaskProgress::Input& input);
  void review_replays();
  [[nodiscard]] Progress::Input describe(TaskId task, const TaskProgress::Input& input) const;
  [[nodiscard]] Timestamp slowest_other(TaskId task, std::size_t component) const;

  const Blueprint& blueprint_;
  Duration patience_;
  Progress progress_{blueprint_};
  ProgressSurvey survey_;
  Instant now_;
  Instant last_change_;
  std::map<std::pair<TaskId, std::string>, Backlog> backlogs_;
  std::map<std::size_t, Replay> replays_;
  bool is_replaying_ = false;
};

}  // namespace weir::detail

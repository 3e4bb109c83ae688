#pragma once

#include <map>
#include <memory>
#include <optional>

#include "cluster/commit_run.hpp"
#include "link.hpp"

namespace weir::simulation {

using detail::cluster::TaskSet;

struct Disk {
  std::int64_t id = 0;
  std::map<TaskId, LocalCopy> copies = {};
};

/// Stands in for the task, changelog and writer actors, under the real commit and restore rules.
class Worker {
 public:
  Worker(Site& site, Link& link, std::shared_ptr<Disk> disk, std::function<void()> on_writer_lost)
      : site_{site}, link_{link}, disk_{std::move(disk)}, on_lost_{std::move(on_writer_lost)} {}

  /// Drops all uncommitted work.
  void begin_incarnation(Incarnation next);
  void assign(const TaskSet& active, const TaskSet& standby);
  void tick();

  [[nodiscard]] TaskSet held() const;
  [[nodiscard]] std::map<TaskId, detail::cluster::Copy> copies() const;

 private:
  struct Activation {
    std::int64_t generation = 0;
    /// The changelog offset that the restore must reach, once the broker has said.
    std::optional<std::int64_t> target = {};
    bool is_running = false;
    Work work = {};
  };

  void prepare(TaskId task, std::int64_t generation);
  void read_changelog(TaskId task);
  void seal();
  void take_step();
  void on_step(detail::StepResult result);

  Site& site_;
  Link& link_;
  std::shared_ptr<Disk> disk_;
  std::function<void()> on_lost_;
  Incarnation incarnation_ = 0;
  std::int64_t generation_ = 0;
  TaskSet active_;
  TaskSet standby_;
  TaskSet warm_;
  std::map<TaskId, Activation> tasks_;
  std::optional<detail::CommitRun> run_;
  std::map<TaskId, Work> sealed_;
  Instant sealed_at_;
};

}  // namespace weir::simulation

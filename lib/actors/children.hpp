#pragma once

#include "actors/changelog_actor.hpp"
#include "actors/task_actor.hpp"
#include "cluster/supervisor.hpp"

namespace weir::detail {

/// The coordinator's hold on the other actors. It starts and stops them as the Supervisor says.
class Children {
 public:
  Children(Services& services, ActorSystem& actors, Address<CoordinatorMessage> coordinator);

  [[nodiscard]] cluster::Supervisor& supervisor() { return supervisor_; }
  /// Carries out the supervisor's commands.
  void step();
  void tell(TaskId task, TaskMessage message) const;
  /// Unless it is what the task was told last, and changes nothing.
  void tell(TaskId task, const WatermarkNews& news);
  void tell_all(const TaskMessage& message) const;

  void receive(Restored& restored);
  void receive(const CopyClosed& closed);
  void receive(const TaskStopped& stopped);
  void receive(GlobalsReady& ready);

  /// Every local copy, in use or only on disk.
  [[nodiscard]] std::map<TaskId, cluster::Copy> copies() const;
  [[nodiscard]] std::map<TaskId, Timestamp> stream_times() const;
  [[nodiscard]] bool await_news() const;
  /// Passes over one that does not run, or has yet to commit.
  void fill_in(TaskId task, TaskProgress& progress) const;
  [[nodiscard]] Instant last_write() const { return writer_control_->last_write; }
  /// The tasks that have been inside one call for longer than this.
  [[nodiscard]] cluster::TaskSet blocked(Duration limit) const;

 private:
  struct RunningTask {
    Address<TaskMessage> address;
    std::shared_ptr<TaskGauge> gauge;
    std::optional<WatermarkNews> news = {};
  };

  void carry_out(const cluster::Supervisor::Command& command);
  void start_writer();
  void send_limits();
  [[nodiscard]] TaskRunner::Limits share_of_memory() const;

  Services& services_;
  ActorSystem& actors_;
  Address<CoordinatorMessage> coordinator_;
  cluster::Supervisor supervisor_;
  std::map<TaskId, RunningTask> tasks_;
  std::map<TaskId, std::shared_ptr<CopyGauge>> copies_;
  Address<WriterMessage> writer_;
  std::shared_ptr<WriterControl> writer_control_ =
      std::make_shared<WriterControl>(services_.config);
  StoreBases global_stores_;
  TaskRunner::Limits limits_;
};

}  // namespace weir::detail

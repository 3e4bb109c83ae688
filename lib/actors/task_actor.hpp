#pragma once

#include "actors/writer_actor.hpp"
#include "runner/commit_latency.hpp"
#include "runner/task_runner.hpp"

namespace weir::detail {

struct TaskPeers {
  Address<CoordinatorMessage> coordinator;
  Address<WriterMessage> writer;
  Address<ChangelogMessage> changelog;
  std::shared_ptr<const WriterControl> writer_control;
  std::shared_ptr<TaskGauge> gauge;
};

/// Drives one active task's runner, in slices of time, and carries out its effects.
class TaskActor final : public Actor<TaskMessage> {
 public:
  TaskActor(Services& services, Restored restored, TaskRunner::Limits limits, TaskPeers peers)
      : services_{services},
        start_{std::move(restored.start)},
        generation_{restored.generation},
        limits_{limits},
        peers_{std::move(peers)} {}

 private:
  void handle(TaskMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void receive(Start);
  void receive(Wake) {}
  void receive(Continue) { is_continuing_ = false; }
  void receive(Alarm) {}
  void receive(const TaskRunner::Limits& limits) { limits_ = limits; }
  void receive(const OutputTaken& taken) { runner_->on_output_taken(taken.bytes); }
  void receive(CommitDone& done);
  void receive(const InputIds& found);
  void receive(const Durable& durable) { runner_->on_durable(durable.seal); }
  void receive(Close) { runner_->close(); }
  void receive(Abandon) { stop(); }
  void receive(const Finish& finish) { runner_->finish(finish); }
  void receive(const InputEnds& news) { runner_->on_input_ends(news); }
  void receive(const WatermarkNews& news) { runner_->on_news(news); }

  void work();
  void share_backlog(Instant now);
  void share_last_commit();
  /// False if the task has stopped.
  bool carry_out(TaskRunner::Effects effects);
  void report(Instant now);
  void set_alarm(Instant now);
  void stop();

  Services& services_;
  TaskStart start_;
  TaskId id_ = start_.task;
  Care& care_ = services_.cares->try_emplace(id_).first->second;
  std::map<std::string, InputPosition> first_positions_ = start_.checkpoint.inputs;
  Generation generation_;
  TaskRunner::Limits limits_;
  TaskPeers peers_;
  std::optional<TaskRunner> runner_;
  /// Records between looks at the clock; it adapts to how slow the processors are.
  std::size_t chunk_ = 1;
  Instant next_report_;
  CommitLatency latency_;
  bool is_continuing_ = false;
  bool has_committed_ = false;
  std::exception_ptr error_;
};

}  // namespace weir::detail

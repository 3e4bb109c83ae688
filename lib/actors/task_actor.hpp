#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "actors/services.hpp"
#include "commit/commit_schedule.hpp"
#include "task/lead.hpp"
#include "task/task.hpp"
#include "topics/input_feed.hpp"

namespace weir::detail {

/// What the coordinator can see of a task without asking it.
struct TaskGauge {
  /// When it last entered user code and has not come back; `Instant::max()` while it is idle.
  std::atomic<Instant> busy_since = Instant::max();
  std::atomic<Timestamp> stream_time = no_time;
  std::atomic<bool> awaits_news = false;
};

/// Runs one active task: feeds it, ships its output, and seals it for the writer.
class TaskActor final : public Actor<TaskMessage> {
 public:
  struct Peers {
    detail::Address<CoordinatorMessage> coordinator;
    detail::Address<WriterMessage> writer;
    detail::Address<ChangelogMessage> changelog;
    std::shared_ptr<TaskGauge> gauge;
  };

  TaskActor(Services& services, Restored start, Limits limits, Peers peers)
      : services_{services}, start_{std::move(start)}, limits_{limits}, peers_{std::move(peers)} {}

 private:
  void handle(TaskMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void receive(Start);
  void receive(Wake) {}
  void receive(Continue) { is_continuing_ = false; }
  void receive(Alarm) {}
  void receive(const Limits& limits) { limits_ = limits; }
  void receive(const OutputTaken& taken) { shipped_bytes_ -= taken.bytes; }
  void receive(CommitDone);
  [[noreturn]] static void receive(const InputReplaced& input);
  void receive(const Durable& durable);
  void receive(Close);
  void receive(Abandon) { stop(); }
  void receive(Finish finish);
  void receive(const InputEnds& news);
  void receive(const WatermarkNews& news);

  void work();
  [[nodiscard]] bool is_held_up() const;
  bool run_chunk();
  void update_gauge();
  void ship_output();
  void commit_if_due(Instant now);
  [[nodiscard]] CommitSchedule::Task describe();
  void commit(CommitSchedule::Action action);
  void end_input_if_due();
  void note_lost_inputs();
  [[nodiscard]] bool has_claimed_input() const;
  void report(Instant now);
  void set_alarm(Instant now);
  void stop();

  Services& services_;
  Restored start_;
  Limits limits_;
  Peers peers_;
  std::shared_ptr<TaskCommits> commits_;
  std::optional<Task> task_;
  std::deque<InputFeed> feeds_;

  /// Records between looks at the clock; it adapts to how slow the processors are.
  std::size_t chunk_ = 1;
  bool is_continuing_ = false;
  std::size_t shipped_bytes_ = 0;

  CommitSchedule schedule_{services_.config, services_.kafka.until != Until::stopped, steady_now()};
  InputPositions sealed_positions_;
  Lead lead_{false};
  bool is_waited_for_ = false;

  std::map<std::string, std::int64_t> lost_inputs_;

  /// Nothing is processed meanwhile.
  bool awaits_first_commit_ = false;

  Instant next_report_;

  std::optional<std::int32_t> finishing_stage_;
  std::int32_t finished_stages_ = 0;
  /// That stage's `at_end` callbacks wait for pending work.
  bool is_ending_input_ = false;
  Instant started_at_ = steady_now();
  bool is_closing_ = false;
  std::exception_ptr error_;
};

}  // namespace weir::detail

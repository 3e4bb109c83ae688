#pragma once

#include <deque>

#include "commit/transactions.hpp"
#include "runner/commit_schedule.hpp"
#include "runner/input_feed.hpp"
#include "task/task.hpp"
#include "time/lead.hpp"

namespace weir::detail {

/// Takes one task from its first commit to its last, on Kafka, in memory or in a reshard. Its
/// driver tells it of events, lets it work, and carries out its effects. It reads no clock and
/// never waits. After any function has thrown, the task can only be closed.
class TaskRunner {
 public:
  struct Limits {
    std::size_t cache_bytes = SIZE_MAX;
    std::size_t output_bytes = SIZE_MAX / 2;
    /// How far one call may take the output past that, before it goes to a file.
    std::size_t overflow_bytes = SIZE_MAX / 2;
    /// What its part of a transaction should not exceed.
    std::size_t seal_bytes = SIZE_MAX;
  };

  /// To be carried out in the order of these members.
  struct Effects {
    /// Call `on_output_taken` once it no longer takes memory.
    OutputBatch early_output;
    /// Call `on_committed` once it has succeeded, and `on_durable` once storage has its seal.
    std::optional<CommitRequest> commit;
    /// With nothing else to commit, `last_commit` has taken up new times.
    bool has_noted_times = false;
    /// The tier that `finish` asked for is finished and committed.
    std::optional<std::int32_t> finished_tier;
    /// After `close`: all is committed.
    bool has_stopped = false;
  };

  /// Initializes the processors. Its first effect is a commit of where it starts, which may have
  /// come from `auto.offset.reset`.
  TaskRunner(const TaskEnvironment& environment, TaskStart start, CommitSchedule schedule);

  [[nodiscard]] Task& task() { return task_; }
  /// An input with no feed gets its records from the driver.
  void add_feed(InputFeed feed) { feeds_.push_back(std::move(feed)); }
  [[nodiscard]] const std::deque<InputFeed>& feeds() const { return feeds_; }

  void set_limits(const Limits& limits);
  [[nodiscard]] bool is_far_behind() const;
  /// It then commits as seldom as if it were far behind itself.
  void set_upstream_far_behind(bool is_behind) { is_upstream_far_behind_ = is_behind; }
  void set_paused(bool is_paused) { is_paused_ = is_paused; }
  void on_output_taken(std::size_t bytes) { early_bytes_ -= bytes; }
  /// `checkpoint` is that of the request, with the changelogs' new ends.
  void on_committed(Checkpoint checkpoint);
  void on_durable(std::uint64_t seal);
  void on_news(const WatermarkNews& news);
  void on_input_ends(const InputEnds& news);
  void finish(const Finish& finish);
  /// Commits without waiting for the commit interval, whether or not there is work.
  void demand_seal() { schedule_.demand_seal(); }
  /// Takes no more input, and stops once all is committed.
  void close();

  /// Fetches, fires what is due, and processes up to `limit` records. Gives how many, or nothing if
  /// there is no more to do until the next event or alarm.
  std::optional<std::size_t> work(std::size_t limit, Timestamp wall, Instant now);
  /// Call it after events and work. It may run `before_commit` and `at_end` callbacks.
  Effects take_effects(Instant now);

  /// When to take effects, and to work, at the latest.
  [[nodiscard]] Instant next_commit(Instant now) { return schedule_.due(describe(), now); }
  [[nodiscard]] Timestamp next_work();
  [[nodiscard]] const Checkpoint& last_commit() const { return checkpoint_; }
  [[nodiscard]] bool is_committing() const { return schedule_.is_committing(); }
  [[nodiscard]] bool awaits_news() const { return lead_.must_yield() || task_.awaits_news(); }

 private:
  [[nodiscard]] bool is_held_up() const;
  [[nodiscard]] bool has_claimed_input() const;
  [[nodiscard]] bool awaits_last_commit() const;
  [[nodiscard]] CommitSchedule::Task describe();
  void note_own_stores(const Blueprint& blueprint);
  void note_lost_inputs();
  CommitRequest make_request(CommitSchedule::Action action, Instant now);

  TaskId id_;
  Task task_;
  /// What the last request had.
  Checkpoint checkpoint_;
  /// The stores of another build. They have missed nothing until this task takes a record.
  std::set<NameHash> left_behind_;
  CommitSchedule schedule_;
  std::deque<InputFeed> feeds_;
  Lead lead_;
  Limits limits_;
  /// Early output that has been given out and not yet taken.
  std::size_t early_bytes_ = 0;
  std::optional<Finish> finishing_;
  /// Nothing is processed meanwhile.
  bool awaits_first_commit_;
  bool is_waited_for_ = false;
  bool is_upstream_far_behind_ = false;
  bool is_paused_ = false;
  bool is_closing_ = false;
};

}  // namespace weir::detail

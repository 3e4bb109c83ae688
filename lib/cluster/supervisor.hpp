#pragma once

#include "base/clock.hpp"
#include "cluster/records.hpp"
#include "config/config.hpp"

namespace weir::detail::cluster {

/// Asks the user's handler, if there is one and the failure is theirs to decide about.
TaskFailureAction choose_failure_action(const Config& config, const std::exception_ptr& error);

/// Decides which of a process's actors start and stop, until they are what it was last told they
/// should be. It has no clock, does no I/O and calls nobody.
class Supervisor {
 public:
  enum class Action {
    open_copy,
    follow,
    promote,
    close_copy,
    delete_files,
    close_task,
    abandon_task,
    share_memory,
    open_writer,
    close_writer,
    close_globals
  };
  struct Command {
    Action action;
    TaskId task = {};
    Generation generation = 0;

    friend bool operator==(const Command&, const Command&) = default;
  };

  Supervisor(bool has_globals, Duration cleanup_delay)
      : cleanup_delay_{cleanup_delay},
        has_globals_{has_globals},
        are_globals_ready_{!has_globals} {}

  /// Drops all uncommitted work. A writer then starts for the new incarnation.
  void begin_incarnation(Incarnation incarnation);
  void assign(TaskSet active, TaskSet standby);
  /// Has a sub-topology's tasks commit and start again.
  void restart(std::int32_t subtopology);
  /// Commits and closes everything.
  void close();
  /// Stops waiting for Kafka.
  void drop_uncommitted_work();

  void on_files_found(TaskId task, Instant now) { unused_since_[task] = now; }
  /// Whether the task is to start.
  bool on_restored(TaskId task, Generation generation);
  void on_copy_closed(TaskId task, bool has_failed, Instant now);
  void on_task_stopped(TaskId task, bool has_failed, Instant now);
  void on_globals_ready() { are_globals_ready_ = true; }
  void on_globals_closed() { has_globals_ = false; }
  /// Whether it is still wanted.
  bool on_writer_ready();
  /// Whether it was still wanted, so that its incarnation has ended.
  bool on_writer_closed(bool is_permanent, Instant now);

  /// Call it after any of the above, and as time passes.
  std::vector<Command> step(Instant now);

  [[nodiscard]] Incarnation incarnation() const { return incarnation_; }
  [[nodiscard]] const TaskSet& active() const { return active_; }
  [[nodiscard]] const TaskSet& standby() const { return standby_; }
  /// The tasks that may still commit.
  [[nodiscard]] TaskSet held() const;
  [[nodiscard]] std::map<TaskId, Generation> running() const;
  [[nodiscard]] bool is_all_running() const;
  [[nodiscard]] bool is_closing() const { return is_closing_; }
  [[nodiscard]] bool is_closed() const {
    return is_closing_ && slots_.empty() && writer_ == Writer::none && !has_globals_;
  }
  /// Whether every commit that was begun is known to have ended.
  [[nodiscard]] bool is_clean() const { return is_clean_; }

 private:
  enum class Phase { idle, standby, restoring, running, stopping, closing };
  /// There is one at a time: the next starts only when the last has ended.
  enum class Writer { none, opening, ready, closing };

  struct Slot {
    [[nodiscard]] bool has_task() const {
      return phase == Phase::running || phase == Phase::stopping;
    }

    Phase phase = Phase::idle;
    Generation generation = 0;
    bool has_copy = false;
  };

  /// Pauses that double while failures follow each other.
  struct BackOff {
    void fail(Instant now);

    Duration pause{0};
    Instant until;
  };

  void deactivate(TaskId task, Slot& slot);
  void advance(TaskId task, Slot& slot, Instant now);
  void close_writer();

  Duration cleanup_delay_;
  bool has_globals_;
  bool are_globals_ready_;
  bool are_globals_closing_ = false;
  TaskSet active_;
  TaskSet standby_;
  std::map<TaskId, Slot> slots_;
  std::map<TaskId, BackOff> back_offs_;
  std::map<TaskId, Instant> unused_since_;
  Generation generation_ = 0;
  Incarnation incarnation_ = {};
  Writer writer_ = Writer::none;
  BackOff writer_back_off_;
  /// Until a plan names this incarnation, any files may be needed.
  bool is_assigned_ = false;
  bool is_closing_ = false;
  bool is_clean_ = true;
  std::vector<Command> commands_;
};

}  // namespace weir::detail::cluster

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "actors/changelog_actor.hpp"
#include "actors/task_actor.hpp"
#include "actors/writer_actor.hpp"

namespace weir::detail {

/// The part of the coordinator that starts, stops and watches this process's other actors, until
/// they are what it was last told they should be.
class Supervisor {
 public:
  struct Events {
    /// Something has failed that the user's choice is asked about. True restarts it after a pause.
    std::function<bool(const std::exception_ptr&)> should_restart;
    /// Nothing can go on.
    std::function<void(const std::exception_ptr&)> on_fatal;
    std::function<void(std::int64_t incarnation)> on_writer_ready;
    /// The writer has failed, so its incarnation must end.
    std::function<void(const std::string& why)> on_writer_lost;
  };

  struct RunningTask {
    Address<TaskMessage> address;
    Generation generation;
  };

  Supervisor(Runtime& runtime, ActorSystem& actors, Address<CoordinatorMessage> coordinator,
             Events events);

  /// Drops all uncommitted work, and starts a writer for a new incarnation.
  void begin_incarnation(std::int64_t incarnation);
  void assign(std::set<TaskId> active, std::set<TaskId> standby);
  /// Has a sub-topology's tasks commit and start again.
  void restart(std::int32_t subtopology);
  /// Commits and closes everything.
  void close();
  /// After `close`: stops waiting for Kafka.
  void abandon();

  void receive(Restored& restored);
  void receive(const CopyClosed& closed);
  void receive(const TaskStopped& stopped);
  void receive(GlobalsReady& ready);
  void receive(const GlobalsClosed& closed);
  void receive(const WriterReady& ready);
  void receive(const WriterClosed& closed);
  /// Restarts what has waited long enough, and deletes files that are no longer needed.
  void tick();

  /// The tasks that may still commit.
  [[nodiscard]] std::set<TaskId> held() const;
  [[nodiscard]] std::map<TaskId, RunningTask> running() const;
  [[nodiscard]] bool is_all_running() const;
  [[nodiscard]] bool is_closed() const;
  /// Whether every commit that was begun is known to have ended.
  [[nodiscard]] bool is_clean() const { return is_clean_; }
  /// A task that has been inside one call for longer than this.
  [[nodiscard]] std::optional<TaskId> wedged(Duration limit) const;
  /// Whether there are such tasks, and no others are left to wait for.
  [[nodiscard]] bool holds_only_wedged(Duration limit) const;
  /// Every local copy, in use or only on disk.
  [[nodiscard]] const std::map<TaskId, std::shared_ptr<CopyGauge>>& copies() const {
    return copies_;
  }

 private:
  enum class Phase { idle, standby, restoring, running, stopping, closing };

  struct Slot {
    Phase phase = Phase::idle;
    Generation generation = 0;
    std::optional<Address<ChangelogMessage>> changelog;
    Address<TaskMessage> task;
    std::shared_ptr<BusySince> busy_since;

    [[nodiscard]] bool is_wedged(Duration limit) const {
      return busy_since && busy_since->load() < steady_now() - limit;
    }
  };

  /// Pauses that double while failures follow each other.
  class BackOff {
   public:
    void fail();
    [[nodiscard]] bool is_over() const { return steady_now() >= until_; }

   private:
    Duration pause_{0};
    Instant until_;
  };

  struct Writer {
    Address<WriterMessage> address;
    std::shared_ptr<WriterControl> control;
    bool is_ready = false;
  };

  void find_copies_on_disk();
  void reconcile();
  void reconcile(TaskId id, Slot& slot);
  void reconcile_writer();
  void drop_uncommitted_work();
  void share_limits();
  void report_blockage();
  [[nodiscard]] Limits limits() const;
  void handle_failure(TaskId id, const std::exception_ptr& error);

  Runtime& runtime_;
  ActorSystem& actors_;
  Address<CoordinatorMessage> coordinator_;
  Events events_;

  std::set<TaskId> active_;
  std::set<TaskId> standby_;
  std::map<TaskId, Slot> slots_;
  std::map<TaskId, BackOff> back_offs_;
  std::map<TaskId, std::shared_ptr<CopyGauge>> copies_;
  std::map<TaskId, Instant> unused_since_;
  Generation generation_ = 0;
  bool is_closing_ = false;
  bool is_clean_ = true;
  Throttle blockage_warning_;

  std::int64_t incarnation_ = 0;
  /// At most one at a time: the next starts only when this has ended.
  std::optional<Writer> writer_;
  BackOff writer_back_off_;

  std::optional<Address<ChangelogMessage>> globals_;
  std::optional<StoreBases> global_bases_;
};

}  // namespace weir::detail

#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "replica/changelog_rewrite.hpp"
#include "replica/input_start.hpp"
#include "replica/log_follower.hpp"
#include "state/flush_pace.hpp"

namespace weir::detail {

/// A local copy of some stores, and the readers that feed it from their logs.
class Replica {
 public:
  /// `gather` is the least time for which changes wait to be written together.
  Replica(const ReplicaEnvironment& environment, std::optional<TaskId> task, Duration gather);

  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  [[nodiscard]] LocalState& state() { return *state_; }
  [[nodiscard]] std::vector<TopicPartition> places() const;

  /// Takes in where the logs start and end now, and what is committed. It changes no data.
  void measure(const LogExtents& extents, const Checkpoint& committed);
  /// When a copy that only follows its logs should next measure them, to be sure that it is in
  /// touch.
  [[nodiscard]] Instant next_measure() const;
  /// For a standby, when there is a later commit.
  void on_later_commit(const Checkpoint& committed);
  /// Whether a changelog lacks what was committed to it, or has more.
  [[nodiscard]] bool has_unsound_changelog() const;
  /// For a task that is to start: does what `lost.state.action` says about such changelogs, or
  /// throws. True if there were any, so that the task's history cannot go on under its lineage.
  bool settle_lost_changelogs();
  /// For a task that is to start: has all changelogs written again from the files.
  void rewrite_changelogs();
  /// For a task that is to start: has tables filled from their source topics, if they are new or
  /// Kafka Streams has kept no changelog for them.
  void fill_from_sources(const std::vector<InputFacts>& inputs);
  /// Empties all stores if they belong to another history of the logs.
  void adopt_lineage(Lineage lineage);
  /// Reads on from where the copy is, or from the start if it cannot be trusted. When restoring,
  /// progress is reported.
  void read(bool is_restoring);
  void stop_reading();

  /// Takes in what has been fetched. True if there may be more at once.
  bool pump();
  /// A reader has fallen off its log: measure and read again.
  [[nodiscard]] bool has_lost_place() const;
  /// Whether a store has read further than the last commit that is known lets it expire.
  [[nodiscard]] bool awaits_expiry() const;
  [[nodiscard]] bool has_reached_ends() const;
  /// Throws BrokenInvariant if the copy is not the committed state.
  void check_is_at_commit() const;
  [[nodiscard]] std::map<NameHash, ChangelogEnd> ends() const;
  /// What must be written to the changelogs before the task can start.
  [[nodiscard]] std::vector<RewritePlan> rewrites() const;
  /// The sum over all logs. Empty while the broker has not said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] std::int64_t position() const;
  /// For an active copy, whose task writes the logs.
  void add_committed(const Seal& seal, const Checkpoint& checkpoint);

  /// When `pump` and `flush` should next be called.
  [[nodiscard]] Instant flush_due();
  /// False if it must be tried again.
  bool flush();

 private:
  struct StoreLog : LogFollower {
    using LogFollower::LogFollower;

    std::optional<RewritePlan> rewrite;
    /// What was committed of it no longer counts.
    bool is_replaced = false;
    /// Where the log ended when a reader last went past that.
    std::optional<std::int64_t> overrun_end;
    /// Set while a restore is under way.
    std::optional<std::int64_t> restore_start;
    std::int64_t reported = 0;
    Instant reported_at;
  };

  [[nodiscard]] std::optional<std::string> why_lost(const StoreLog& log) const;
  [[nodiscard]] bool holds_commit(const StoreLog& log) const;
  void find_void_end(StoreLog& log) const;
  void set_expiries(const CommittedTimes& times);
  void check(StoreLog& log);
  void rebuild(std::size_t store, std::string_view why);
  void start_reading(StoreLog& log, bool is_restoring);
  bool start_feed(StoreLog& log);
  [[nodiscard]] bool is_in_restore() const;
  [[nodiscard]] bool is_far_behind() const;
  [[nodiscard]] bool is_memory_full() const;
  void report(StoreLog& log, bool is_first);
  [[nodiscard]] const std::string& name(const StoreLog& log) const;

  const ReplicaEnvironment& environment_;
  std::vector<std::size_t> stores_;
  std::unique_ptr<LocalState> state_;
  std::map<std::size_t, GlobalFeed> feeds_;
  std::deque<StoreLog> logs_;
  Checkpoint committed_;
  Instant measured_at_;
  FlushPace pace_;
  /// Since when it has been too far behind for its changes to fit in memory.
  std::optional<Instant> spilling_since_;
  Instant spill_ends_at_;
  /// Nothing is taken in while a flush is blocked, and the readers will not wake anyone again.
  bool is_pump_overdue_ = false;
};

}  // namespace weir::detail

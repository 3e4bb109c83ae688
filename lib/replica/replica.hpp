#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "commit/committed_history.hpp"
#include "replica/changelog_repair.hpp"
#include "replica/input_start.hpp"
#include "replica/log_follower.hpp"
#include "state/flush_pace.hpp"
#include "task/seal.hpp"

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
  void measure(const LogExtents& extents, CommittedHistory committed);
  /// For a standby, when there is a later commit.
  void raise_limits(CommittedHistory committed);
  /// Whether a changelog lacks what was committed to it.
  [[nodiscard]] bool has_lost_changelog() const;
  /// For a task that is to start: does what `lost.state.action` says about such changelogs, or
  /// throws. True if there were any, so that the task's history cannot go on under its lineage.
  bool settle_lost_changelogs();
  /// For a task that is to start: has changelogs that Kafka Streams did not keep filled from their
  /// source topics.
  void fill_from_sources(const std::vector<InputFacts>& inputs);
  /// Empties all stores if they belong to another history of the logs.
  void adopt_lineage(Lineage lineage);
  /// Reads on from where the copy is, or from the start if it cannot be trusted. When restoring,
  /// progress is reported, and records that belong to no commit are overwritten in the logs.
  void read(bool is_restoring);
  void stop_reading();

  /// Takes in what has been fetched. True if there may be more at once.
  bool pump();
  /// A reader has fallen off its log: measure and read again.
  [[nodiscard]] bool has_lost_place() const;
  [[nodiscard]] bool is_held_back() const;
  [[nodiscard]] bool lacks_limit() const;
  /// Whether a store has read further than the last commit that is known lets it expire.
  [[nodiscard]] bool awaits_expiry() const;
  [[nodiscard]] bool is_repairing() const;
  [[nodiscard]] bool has_reached_ends() const;
  /// Throws BrokenInvariant if the copy is not the committed state.
  void check_is_at_commit() const;
  /// By topic, with what repairs have added.
  [[nodiscard]] std::map<std::string, std::int64_t> ends() const;
  /// The sum over all logs. Empty while the broker has not said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] std::int64_t position() const;
  /// For an active copy, whose task writes the logs. The files take on what a repair has done to
  /// the logs only here, once a commit says so too.
  void add_committed(const Seal& seal, const ChangelogHistory& history);

  /// When `pump` and `flush` should next be called.
  [[nodiscard]] Instant flush_due();
  [[nodiscard]] Instant soonest_flush() const { return pace_.soonest(); }
  /// False if it must be tried again.
  bool flush();

 private:
  struct Log : LogFollower {
    using LogFollower::LogFollower;

    /// It starts once the copy holds what it is to write.
    std::optional<ChangelogRepair::Plan> planned_repair;
    std::unique_ptr<ChangelogRepair> repair;
    /// The copy is up to date, and the log has been made to say the same.
    bool is_repaired = false;
    std::optional<Fingerprint> last_repaired;
    /// What was committed of it no longer counts.
    bool is_replaced = false;
    /// Set while a restore is under way.
    std::optional<std::int64_t> restore_start;
    std::int64_t reported = 0;
    Instant reported_at;
  };

  [[nodiscard]] std::optional<std::string> why_lost(const Log& log) const;
  [[nodiscard]] bool holds_commit(const Log& log) const;
  void set_limit(Log& log) const;
  void set_expiries(const CommittedTimes& times);
  void check(Log& log);
  void rebuild(std::size_t store, std::string_view why);
  void start_reading(Log& log, bool is_restoring);
  bool start_feed(Log& log);
  bool pump_repair(Log& log);
  void warn_of_compaction(const Log& log) const;
  void report(Log& log, bool is_first);
  [[nodiscard]] const std::string& name(const Log& log) const;

  const ReplicaEnvironment& environment_;
  std::vector<std::size_t> stores_;
  std::unique_ptr<LocalState> state_;
  std::map<std::size_t, GlobalFeed> feeds_;
  std::deque<Log> logs_;
  CommittedHistory committed_;
  FlushPace pace_;
  /// Nothing is taken in while a flush is blocked, and the readers will not wake anyone again.
  bool is_pump_overdue_ = false;
};

}  // namespace weir::detail

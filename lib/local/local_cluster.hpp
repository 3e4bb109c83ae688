#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/tally.hpp"
#include "local/local_globals.hpp"
#include "local/local_transactions.hpp"
#include "partitioning/key_census.hpp"
#include "runner/task_runner.hpp"
#include "snapshot/snapshot.hpp"
#include "time/progress.hpp"
#include "topology/partitioning.hpp"
#include "weir/test_driver.hpp"

namespace weir::detail {

using RawRecord = TestRecord<std::optional<std::string>, std::optional<std::string>>;

/// All the tasks of a topology on the calling thread, joined by topics in memory. It stands in for
/// Kafka under the test driver and the embedded mode.
class LocalCluster {
 public:
  struct Options {
    std::int32_t partitions = 1;
    std::function<Timestamp()> wall_clock;
    /// Sees each record that is written to any topic, with its time and partition set.
    std::function<void(const std::string& topic, const RawRecord&)> observer;
    /// For tests: write changelogs, so that a restart works, and check serdes on every read.
    bool is_test = false;
    /// Called on any thread, when there is a callback for `step`.
    std::function<void()> wake = [] {};
    /// Shows all that has been written to a partition, for a new table to be filled from.
    std::function<void(const TopicPartition&, const std::function<void(const InputRecord&)>&)>
        replay = {};
    bool knows_time_of_day = true;
    /// To start from, which it needs only while it is made. Its partition counts win.
    const Snapshot* snapshot = nullptr;
  };

  /// What Kafka would keep when all tasks have stopped. Only a test has changelogs.
  struct Remains {
    Lineage lineage{random_id()};
    PartitionCounts partitions;
    /// Of the sources, if they have come from a snapshot.
    PartitionCounts saved_partitions;
    broker::CommittedOffsets committed;
    LocalGlobals::Changelogs changelogs;
  };

  LocalCluster(const Blueprint& blueprint, const Config& config, Options options, Remains remains);

  /// Appends to a topic. An `offset` takes the place of the next one in errors and origins.
  void write(const std::string& topic, RawRecord record, std::optional<std::int64_t> offset = {});
  /// Whether the topology reads the topic, or may write it.
  [[nodiscard]] bool is_used(const std::string& topic) const;
  /// Whether the topic has as many records waiting as a task would look at.
  [[nodiscard]] bool is_stocked(const std::string& topic);

  /// Runs the Executors' callbacks, or else processes the waiting record with the earliest time.
  /// False if there is neither.
  bool step();
  [[nodiscard]] bool has_callbacks() const;
  [[nodiscard]] bool has_pending_work() const;
  /// Processes all that waits, as tasks on Kafka might: each at its own speed, and hearing of
  /// watermarks only now and then.
  void run_unevenly(std::mt19937_64& random);
  void punctuate();
  /// Lets stream time follow the wall clock in quiet tasks, under `idle.advance.ms`.
  void advance_idle();
  /// When `punctuate` or `commit_if_due` next has work.
  [[nodiscard]] Timestamp next_wake();
  /// Commits the tasks that have work, or only one sub-topology's. False if there were none.
  bool commit(std::optional<std::int32_t> subtopology = {});
  void commit_if_due();
  /// Processes and commits until nothing is left.
  void settle();

  /// `wait` is called while work is pending elsewhere. If it gives false, this stops there.
  void finish(const std::function<bool()>& wait);
  /// Commits and closes every task.
  Remains stop();
  void close();

  [[nodiscard]] const Remains& remains() const { return remains_; }
  [[nodiscard]] Totals totals();
  [[nodiscard]] TaskStore& store(std::size_t store, std::int32_t partition);

 private:
  struct Slot {
    std::unique_ptr<LocalState> state;
    std::unique_ptr<TaskRunner> runner;
    /// The runner's.
    Task* task = nullptr;
    bool has_finished_tier = false;
    /// Those that write a topic that the topology reads.
    std::vector<std::size_t> sinks;
  };
  struct Reader {
    TaskId task;
    std::int64_t next_offset = 0;
    std::optional<Timestamp> last_write = {};
  };

  void start(TaskId id, Slot& slot, const broker::CommittedOffsets& committed);
  void take_offsets(const Snapshot& snapshot);
  void take_rows(const Snapshot& snapshot);
  void deliver(const std::string& topic, RawRecord record, std::optional<std::int64_t> offset);
  void fill_table(std::size_t store, std::int32_t partition, const Checkpoint& committed);
  /// Lets the tasks read a topic that a pattern matches, if they do not yet.
  void subscribe(const std::string& topic);
  bool await_pending_work(const std::function<bool()>& wait);
  InputQueue& queue(const Reader& reader, const std::string& topic);
  std::int32_t partition_count(const std::string& topic) const;
  void route(const OutputBatch& output);
  void carry_out(Slot& slot);
  [[nodiscard]] Progress::Input describe(Task& task, const InputQueue& input) const;
  void survey();
  bool advance_watermarks();
  void commit(Slot& slot, CommitRequest request);
  void log_changes(std::size_t store, std::int32_t partition, const Changes& changes);
  bool finish_tier(std::int32_t subtopology, std::int32_t tier, const std::function<bool()>& wait);

  const Blueprint& blueprint_;
  const Config& config_;
  Options options_;
  Remains remains_;
  Partitioning partitioning_;
  Tally tally_;
  KeyCensus census_;
  LocalGlobals globals_;
  std::map<TaskId, Slot> slots_;
  std::map<TopicPartition, Reader> readers_;
  std::map<std::string, std::int32_t> next_unkeyed_;
  /// Of the inputs whose commits say how their keys are placed.
  std::map<std::string, Partitioner> partitioners_;
  Progress progress_{blueprint_};
  LocalTransactions transactions_;
  Timestamp started_at_;
  /// The runners' clock. It moves only in `commit_if_due`, so only that commits by the interval.
  Instant now_;
  bool has_input_ended_ = false;
};

}  // namespace weir::detail

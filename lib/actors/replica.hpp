#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "actors/runtime.hpp"
#include "kafka/partition_reader.hpp"
#include "state/flush_pace.hpp"
#include "state/local_state.hpp"

namespace weir::detail {

/// A local copy of some stores, and the readers that feed it from their logs.
class Replica {
 public:
  /// `gather` is the least time for which changes wait to be written together.
  Replica(Runtime& runtime, const std::vector<std::size_t>& stores,
          std::optional<std::int32_t> partition, const std::filesystem::path& directory,
          Duration gather, std::function<void()> wake);

  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  [[nodiscard]] LocalState& state() { return state_; }

  /// Asks where the logs start and end now, and gives the ends by topic. Throws KafkaError.
  std::map<std::string, std::int64_t> measure_logs();
  /// Empties all stores if they belong to another history of the logs.
  void adopt_lineage(std::int64_t lineage);
  /// Reads on from where the copy is, or from the start if it cannot be trusted. When restoring,
  /// progress towards the measured ends is reported.
  void read(bool is_restoring);
  void stop_reading();

  /// Takes in what has been fetched. True if there may be more at once.
  bool pump();
  /// A reader has fallen off its log: measure and read again.
  [[nodiscard]] bool has_lost_place() const;
  [[nodiscard]] bool has_reached_ends() const;
  /// The sum over all logs. Empty while the broker has not said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] std::int64_t position() const;
  /// For an active copy, whose task writes the logs.
  void add_committed(const Committed& committed);

  /// When `flush` should next be called.
  [[nodiscard]] Instant flush_due();
  [[nodiscard]] Instant soonest_flush() const { return pace_.soonest(); }
  /// False if it must be tried again.
  bool flush();

 private:
  struct Log {
    std::size_t store;
    TopicPartition place;
    LogExtent extent = {};
    std::unique_ptr<kafka::PartitionReader> reader = {};
    /// The copy's last record, while the reader has gone back to see that the log still has it.
    std::optional<Fingerprint> unverified = {};
    bool is_foreign = false;
    /// Set while a restore is under way.
    std::optional<std::int64_t> restore_start = {};
    std::int64_t reported = 0;
    Instant reported_at = {};
  };

  void check(Log& log);
  void rebuild(std::size_t store, std::string_view why);
  void open_reader(Log& log, bool is_restoring);
  bool pump(Log& log);
  void take(Log& log, RecordBuffer& changes);
  void verify(Log& log, InputBatch& batch) const;
  void report(Log& log, bool is_first);
  [[nodiscard]] std::int64_t position(const Log& log) const;
  [[nodiscard]] const std::string& name(const Log& log) const;

  Runtime& runtime_;
  std::vector<std::size_t> stores_;
  LocalState state_;
  std::vector<Log> logs_;
  FlushPace pace_;
  std::function<void()> wake_;
};

}  // namespace weir::detail

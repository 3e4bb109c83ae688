#pragma once

#include <span>

#include "broker/group.hpp"
#include "task/checkpoint.hpp"
#include "task/seal.hpp"

namespace weir::detail {

/// What a task starts from.
struct TaskStart {
  TaskId task;
  StoreBases stores = {};
  Checkpoint checkpoint = {};
  /// It processes nothing until its commit of where it starts has succeeded.
  bool awaits_first_commit = false;
};

/// A task has at most one under way.
struct CommitRequest {
  TaskId task;
  Seal seal = {};
  /// It has the changelogs' ends of the last commit, until `commit` has raised them.
  Checkpoint checkpoint = {};
  /// The task needs room in its cache, so storage is to have the seal at once.
  bool is_urgent = false;
  /// Topics of a pattern that have gone. The work stands, but their offsets cannot be committed.
  std::set<std::string> deleted_inputs = {};
};

/// Where commits go: to Kafka, or to topics in memory. What is written takes effect with the next
/// commit, whole or not at all. After an exception it cannot be known which.
class Transactions {
 public:
  virtual ~Transactions() = default;

  virtual void write(const OutputBatch& output) = 0;
  /// `end` is raised past the last record by the time that `flush` returns, if that can be known.
  virtual void write_changelog(std::size_t store, std::int32_t partition, const Changes& changes,
                               std::int64_t& end) = 0;
  virtual void flush() = 0;
  virtual std::int64_t find_end(const TopicPartition& place) = 0;
  virtual void commit(const broker::CommittedOffsets& offsets) = 0;
};

/// Commits the tasks' output, changelogs and checkpoints in one transaction. It frees their output.
void commit(const Blueprint& blueprint, std::span<CommitRequest> requests,
            Transactions& transactions);

}  // namespace weir::detail

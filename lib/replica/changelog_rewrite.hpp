#pragma once

#include <memory>
#include <optional>
#include <string>

#include "commit/transactions.hpp"
#include "replica/environment.hpp"

namespace weir::detail {

/// What a changelog needs before its task can start. It is done in the order of these members.
struct RewritePlan {
  struct Span {
    TopicPartition place;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  std::size_t store = 0;
  /// Each key that the changelog has here gets its value in the local copy, or a tombstone.
  Span overwritten;
  /// Every entry of the local copy is written.
  bool writes_copy = false;
  /// These records of the store's source topic are written.
  std::optional<Span> source = {};
};

/// Gives the records of one plan, a little at a time.
class ChangelogRewrite {
 public:
  /// `copy` must not change meanwhile.
  ChangelogRewrite(const ReplicaEnvironment& environment, const StoreBase& copy, RewritePlan plan);

  /// Empty when all have been given, and while a reader has none.
  Changes next();
  [[nodiscard]] bool is_done() const;
  [[nodiscard]] std::size_t store() const { return plan_.store; }

 private:
  using Convert = void (ChangelogRewrite::*)(InputRecord&);

  bool gather();
  bool read(RewritePlan::Span& span, Convert convert);
  void log(const RecordBuffer::View& change);
  void overwrite(InputRecord& record);
  void overwrite_version(std::string_view key, Timestamp time);
  void add(const StorageCursor& entry);
  void copy_from_source(InputRecord& record);
  void read_copy();

  const ReplicaEnvironment& environment_;
  const StoreSpec& spec_;
  KeyLayout layout_;
  ValueSplitter splitter_;
  StoreBase copy_;
  std::unique_ptr<StorageReader> copy_reader_;
  RewritePlan plan_;
  std::unique_ptr<broker::Reader> reader_;
  std::string next_local_key_;
  RecordBuffer gathered_;
};

/// Runs in a task's place, and commits as it would, so that it is fenced too. Only the last commit
/// has offsets: a rewrite that is cut short is planned again. The task then starts afresh.
class TaskRewrite {
 public:
  TaskRewrite(const ReplicaEnvironment& environment, const TaskStart& start,
              const std::vector<RewritePlan>& plans);

  /// Call it only while no commit is under way. Empty if it must wait for a reader.
  std::optional<CommitRequest> next();
  void on_committed(const Checkpoint& checkpoint);
  [[nodiscard]] bool is_done() const { return is_done_; }

 private:
  TaskId task_;
  Checkpoint checkpoint_;
  std::deque<ChangelogRewrite> rewrites_;
  bool is_done_ = false;
};

}  // namespace weir::detail

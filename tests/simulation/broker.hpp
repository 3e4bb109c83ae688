#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "cluster/committed_history.hpp"
#include "cluster/records.hpp"
#include "cluster/restore_rules.hpp"
#include "world.hpp"

namespace weir::simulation {

using detail::TaskId;
using detail::cluster::Incarnation;

/// A task's state is the number of records that it has processed, so a replay of its committed
/// input gives its committed offset.
struct Work {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t state = 0;
  detail::ChangelogHistory history = {};
};

/// A local copy of a task's state.
struct LocalCopy {
  std::int64_t position = 0;
  std::int64_t state = 0;
};

/// Kafka's topics and transactions. It throws Violation when a commit is wrong.
class Broker {
 public:
  struct Committed {
    std::int64_t offset = 0;
    detail::InputPositions positions = {};
  };

  Broker(World& world, bool can_fence) : world_{world}, can_fence_{can_fence} {}

  std::vector<detail::cluster::LogRecord> coordination;
  std::int64_t coordination_start = 0;

  /// These are false once the producer is fenced, and may be repeated.
  bool write_changelogs(Incarnation producer, std::map<TaskId, Work>& work);
  bool send_offsets(Incarnation producer, const std::map<TaskId, Work>& work);
  bool commit(Incarnation producer);
  void fence(Incarnation producer);

  /// Empty while an open transaction holds an offset of the task.
  [[nodiscard]] std::optional<Committed> stable_offset(TaskId task);
  [[nodiscard]] std::int64_t committed_offset(TaskId task) { return tasks_[task].committed.offset; }
  [[nodiscard]] detail::LogExtent extent(TaskId task);
  /// Reads committed records, up to the first open transaction.
  void follow(TaskId task, LocalCopy& copy, std::int64_t most);
  /// Cuts off all that precedes the last committed record.
  void trim_changelog(TaskId task);

  /// Throws Violation if another producer that is not fenced holds the task.
  void hold(TaskId task, Incarnation producer);
  void let_go(TaskId task, Incarnation producer) { tasks_[task].holders.erase(producer); }

 private:
  enum class Fate { open, committed, aborted };
  struct Change {
    std::int64_t state;
    Fate fate;
  };
  struct Partition {
    std::vector<Change> changelog;
    std::int64_t start = 0;
    Committed committed;
    std::set<Incarnation> unstable;
    std::set<Incarnation> holders;
  };
  struct Transaction {
    Instant began;
    std::map<TaskId, std::size_t> changes = {};
    std::map<TaskId, Work> offsets = {};
  };

  Transaction& open(Incarnation producer);
  void end(Incarnation producer, Fate fate);

  World& world_;
  bool can_fence_;
  std::map<TaskId, Partition> tasks_;
  std::map<Incarnation, Transaction> transactions_;
  std::set<Incarnation> fenced_;
};

}  // namespace weir::simulation

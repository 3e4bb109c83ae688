#pragma once

#include "base/record_buffer.hpp"
#include "maintenance/deployment.hpp"

namespace weir::detail::maintenance {

/// How far a reshard has got. It is kept in the tasks' checkpoints, so that it is
/// committed with the work, and every task sees that it must not start.
struct ReshardJournal {
  using Phase = ReshardMark::Phase;

  /// Of a topic that the topology reads.
  struct Counts {
    std::int32_t before = 0;
    std::int32_t after = 0;

    [[nodiscard]] bool grows() const { return after > before; }
    /// The old task that has the state for a record. Keys that the new count has not placed stay
    /// with their partition.
    [[nodiscard]] std::int32_t owner(std::int32_t partition, NullableBytes key) const;
  };

  /// Empty if no reshard has begun.
  static std::optional<ReshardJournal> read(const Checkpoints& committed);
  void write_to(Checkpoint& checkpoint, std::int32_t partition) const;

  /// Whether any of its inputs grows.
  [[nodiscard]] bool moves(const Blueprint& blueprint, const Subtopology& part) const;
  /// Also those in a cycle with one that moves, whose records may name partitions.
  [[nodiscard]] bool runs(const Blueprint& blueprint, std::int32_t subtopology) const;
  /// The highest among its inputs', which is how many tasks it has.
  [[nodiscard]] Counts tasks_of(const Blueprint& blueprint, const Subtopology& part) const;
  /// Of the inputs by which a store is partitioned.
  [[nodiscard]] Counts counts_of_store(const Blueprint& blueprint, std::size_t store) const;

  Phase phase = Phase::processing;
  std::map<std::string, Counts> topics;
  /// Of the user's topics.
  std::map<TopicPartition, ReshardMark::Backlog> backlogs;
};

/// One of the sources whose records reach a store.
std::size_t source_of_store(const Blueprint& blueprint, std::size_t store);

}  // namespace weir::detail::maintenance

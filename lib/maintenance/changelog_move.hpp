#pragma once

#include "maintenance/entry_placement.hpp"
#include "maintenance/job_writer.hpp"
#include "maintenance/reshard_journal.hpp"

namespace weir::detail::maintenance {

/// Moves one store's records within its changelog, in little memory. Each step can be repeated.
class ChangelogMove {
 public:
  ChangelogMove(Deployment& deployment, const ReshardJournal& journal, const Checkpoints& committed,
                std::size_t store);

  /// The live entries that are not in the partition of their key's hash. They would not move.
  std::size_t count_misplaced();
  /// Appends the records of each key that moves to its new partition, in their order.
  void copy(JobWriter& writer);
  /// Then erases them from the old. Any sooner, and compaction could take what is not yet copied.
  void erase(JobWriter& writer);

 private:
  struct Homes {
    std::int32_t before;
    std::int32_t after;
  };

  /// Empty for an entry that belongs to its task, and to no key.
  [[nodiscard]] std::optional<Homes> homes_of(const InputRecord& record) const;
  /// Gives each batch of each old partition to `use`.
  void read(std::string_view doing,
            const std::function<void(std::int32_t, const InputBatch&)>& use);

  Deployment& deployment_;
  std::size_t index_;
  const StoreSpec& store_;
  const std::string& topic_;
  EntryPlacement placement_;
  ReshardJournal::Counts counts_;
  std::int64_t ignored_end_ = 0;
};

}  // namespace weir::detail::maintenance

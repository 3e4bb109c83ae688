#pragma once

#include "maintenance/cut.hpp"
#include "maintenance/entry_placement.hpp"
#include "snapshot/entry_lines.hpp"

namespace weir::detail::maintenance {

/// Throws UsageError unless there is such a store, and it has a changelog of its own.
std::size_t find_logged_store(const Blueprint& blueprint, std::string_view name);

/// The committed entries of one store as its processors see them, and where they belong.
class StoreEntries {
 public:
  StoreEntries(Deployment& deployment, std::size_t store);

  [[nodiscard]] ScratchCopies& copies() { return copies_; }
  [[nodiscard]] const Cut& cut() const { return cut_; }
  [[nodiscard]] const EntryPlacement& placement() const { return placement_; }
  /// Of its changelog, if that exists.
  [[nodiscard]] std::int32_t partitions() const { return partitions_; }
  /// What the commits say has placed the keys of its input, if they do.
  [[nodiscard]] std::optional<Partitioner> known_partitioner() const;
  /// Empty if the key does not tell.
  [[nodiscard]] std::optional<std::int32_t> home_of(std::string_view key,
                                                    Partitioner partitioner) const;

  /// Without those that have expired, and those that only serve the store itself.
  void for_each(std::int32_t partition, const std::function<void(Entry&)>& visit);
  /// Whether the partition has that entry, or for a store of versions any of its key.
  bool has(std::int32_t partition, const Entry& entry);
  /// For a collection, these are of its first generation.
  [[nodiscard]] KeyLayout::Parts parts_of(const Entry& entry) const;

 private:
  [[nodiscard]] std::int64_t generation_of(std::string_view key, StorageReader& reader,
                                           std::size_t table) const;

  const Blueprint& blueprint_;
  std::size_t index_;
  const StoreSpec& store_;
  KeyLayout layout_{store_};
  ScratchCopies copies_;
  Cut cut_;
  EntryPlacement placement_{blueprint_, index_, cut_.tasks()};
  std::int32_t partitions_ = static_cast<std::int32_t>(cut_.ends().size());
};

}  // namespace weir::detail::maintenance

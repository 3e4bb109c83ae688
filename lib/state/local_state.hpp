#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "base/record_buffer.hpp"
#include "state/key_layout.hpp"
#include "state/lmdb_storage.hpp"
#include "state/local_metadata.hpp"
#include "state/shared_copy.hpp"
#include "state/sorted_runs.hpp"
#include "state/version_sweep.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail {

/// Opens tables by their names, and shows the metadata that was last written with them.
using OpenStorage = std::function<std::shared_ptr<Storage>(
    const std::vector<std::string>&, const std::function<void(std::string_view)>&)>;

/// The writing side of one local copy of some stores. Committed changes come here whether a task
/// made them or a changelog was read, gather, and are written together with their offsets.
class LocalState {
 public:
  enum class InMemory { as_declared, none };

  /// With no directory, all stores are kept in memory.
  LocalState(const Blueprint& blueprint, const std::vector<std::size_t>& stores,
             const std::optional<std::filesystem::path>& directory,
             std::size_t map_bytes = initial_map_bytes);
  /// On storage of any kind, which messages call `place`.
  LocalState(const Blueprint& blueprint, const std::vector<std::size_t>& stores,
             const OpenStorage& open, std::string_view place,
             InMemory in_memory = InMemory::as_declared);
  LocalState(const LocalState&) = delete;
  LocalState& operator=(const LocalState&) = delete;
  ~LocalState() { withdraw(); }

  /// Throws Error if a record cannot belong to such a store.
  void add(std::size_t store, Changes changes);
  /// Says that all of a changelog partition before `offset` has been added.
  void advance(std::size_t store, std::int32_t partition, std::int64_t offset);
  /// How far a commit has let the store's clock go. Until this is called, nothing expires.
  void set_expiry(std::size_t store, Timestamp expiry);
  [[nodiscard]] Timestamp expiry(std::size_t store) const { return tables_.at(store).expiry; }
  void set_last_record(std::size_t store, std::int32_t partition, Fingerprint last);
  void mark_caught_up(std::size_t store, Timestamp now);
  /// Empties a store, so that it can be restored from the start.
  void reset(std::size_t store);
  void set_lineage(Lineage lineage);
  void set_manifest_id(TopicId id);
  void set_last_commit(LocalMetadata::Commit commit);
  void forget_input_offsets();
  void set_input_offset(const std::string& topic, std::int64_t offset);

  /// Writes all that has gathered. False if a reader is in the way; try again later.
  [[nodiscard]] bool flush();
  /// Frees memory as a flush does, but only moves the changes to temporary files, from which the
  /// next flush writes them in order. False if it takes a flush.
  bool spill();
  [[nodiscard]] bool has_spilled() const { return has_spilled_; }
  /// A large flush is written in parts, which the logs make good after a crash. That cannot be
  /// until the files say which logs they follow and from where, so this asks for an early, small
  /// flush.
  [[nodiscard]] bool is_unanchored() const { return is_unanchored_; }
  /// For readers that must not see a part of a flush.
  void flush_only_whole() { is_only_whole_ = true; }
  [[nodiscard]] bool is_dirty() const { return is_dirty_; }
  [[nodiscard]] std::size_t gathered_bytes() const { return gathered_bytes_; }

  [[nodiscard]] const LocalMetadata& metadata() const { return metadata_; }
  [[nodiscard]] const StoreMetadata& metadata(std::size_t store) const {
    return *tables_.at(store).metadata;
  }
  [[nodiscard]] std::optional<std::int64_t> position(std::size_t store,
                                                     std::int32_t partition) const;
  /// As of the last flush, a window changelog holds only expired records before this offset.
  [[nodiscard]] std::int64_t expired_offset(std::size_t store) const {
    return tables_.at(store).expired_offset;
  }
  /// Good once all is flushed.
  [[nodiscard]] StoreBases bases() const;

  /// Has `copy` show the queryable stores as they change, until `withdraw`. That does not begin
  /// while a store waits to be emptied, or has changes in temporary files.
  void offer(SharedCopy& copy, const SharedCopy::Role& role);
  void withdraw();
  /// From now on the metadata of queryable stores says where their keys lie.
  void track_keys(std::int32_t partition, std::int32_t partitions);

 private:
  struct Table {
    KeyLayout layout;
    bool is_on_disk;
    /// In its storage.
    std::size_t index;
    StoreMetadata* metadata = nullptr;
    std::vector<Changes> gathered = {};
    /// They came before those.
    std::unique_ptr<SortedRuns> spilled = {};
    bool is_reset = false;
    std::int64_t expired_offset = 0;
    Timestamp expiry = no_time;
    /// The clock as of the last flush.
    std::int64_t flushed_clock = -1;
    VersionSweep sweep = {};
    ValueJoiner joiner = {};
    /// Where a reader must go on so as to get all the parts that the joiner holds.
    std::int64_t before_parts = 0;
    bool is_queryable = false;

    [[nodiscard]] std::int64_t clock() const { return std::min(metadata->clock, millis(expiry)); }
  };

  [[nodiscard]] StoreBase base_of(const Table& table) const;
  void share_stores();
  bool write(bool on_disk);
  bool write_spilled(Table& table);
  Changes sweep_versions(std::size_t store, Table& table);

  const Blueprint& blueprint_;
  std::map<std::size_t, Table> tables_;
  LocalMetadata metadata_;
  /// As the disk has it.
  std::string written_metadata_;
  std::shared_ptr<Storage> disk_;
  std::shared_ptr<Storage> memory_;
  SharedCopy* shared_ = nullptr;
  /// Its partition, and how many there are.
  std::optional<std::pair<std::int32_t, std::int32_t>> tracked_;
  std::size_t gathered_bytes_ = 0;
  bool is_dirty_ = false;
  bool has_spilled_ = false;
  bool is_unanchored_ = false;
  bool is_only_whole_ = false;
};

/// Opens a copy on disk. Damaged files are set aside, with a warning, and it starts empty.
std::unique_ptr<LocalState> open_local_state(const Blueprint& blueprint,
                                             const std::vector<std::size_t>& stores,
                                             const std::filesystem::path& directory,
                                             const Log& log);

}  // namespace weir::detail

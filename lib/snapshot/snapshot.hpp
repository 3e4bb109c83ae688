#pragma once

#include "manifest/build_check.hpp"
#include "snapshot/snapshot_files.hpp"
#include "state/last_changes.hpp"

namespace weir::detail {

/// A snapshot that is whole, under the topic names of the application that is to start from it.
class Snapshot {
 public:
  /// Reads all of it, and throws Error if a file is missing or has changed.
  Snapshot(std::filesystem::path folder, const Config& config);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] Timestamp taken_at() const { return timestamp(contents_.taken_at_millis()); }
  [[nodiscard]] const PartitionCounts& partitions() const { return partitions_; }
  /// What the application's manifest said of its stores and builds.
  [[nodiscard]] const std::vector<Manifest::Record>& manifest() const { return manifest_; }
  /// Null if it has no such part.
  [[nodiscard]] const format::Snapshot::Part* part(const TopicPartition& place) const;
  [[nodiscard]] std::int64_t records() const;

  /// Makes the checks of a start, and throws Error unless the build can go on from here. Gives what
  /// the manifest must be told of it.
  [[nodiscard]] std::vector<Manifest::Record> admit(const Blueprint& blueprint) const;
  /// Throws Error if records would be in another partition than the one that they were in.
  void check_fits(const Partitioning& partitioning) const;
  /// With no lineage, and with the changelogs of this build, each still empty.
  [[nodiscard]] Checkpoints checkpoints(const Blueprint& blueprint) const;

  /// Stops early if `use` gives false.
  void read(const TopicPartition& place, const std::function<bool(InputBatch&)>& use) const;
  /// Gives a store's changes as its task would seal them. The offsets of the topics that are not
  /// among the `unmoved` now name other records.
  void read_store(const Blueprint& blueprint, std::size_t store, std::int32_t partition,
                  const std::set<std::string>& unmoved, std::size_t max_record_bytes,
                  const std::function<void(Changes)>& use) const;

 private:
  [[nodiscard]] std::string renamed(const std::string& topic) const;
  void take_offsets();
  void take_manifest();

  std::filesystem::path folder_;
  const Config& config_;
  format::Snapshot contents_;
  std::uint64_t id_ = 0;
  /// Of the internal topics.
  std::map<std::string, std::string> new_names_;
  PartitionCounts partitions_;
  std::map<TopicPartition, int> parts_;
  broker::CommittedOffsets committed_;
  std::vector<Manifest::Record> manifest_;
};

}  // namespace weir::detail

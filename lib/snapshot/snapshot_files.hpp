#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "base/records.hpp"
#include "base/task_id.hpp"
#include "snapshot.pb.h"

// A snapshot's folder, whose layout docs/formats.md has. All of this throws Error.

namespace weir::detail {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class SnapshotWriter {
 public:
  /// Makes the folder, or takes one that is empty but for what an unfinished snapshot has left.
  explicit SnapshotWriter(std::filesystem::path folder);

  [[nodiscard]] format::Snapshot& manifest() { return manifest_; }
  /// `end` is that of its topic.
  void begin_part(const TopicPartition& place, std::int64_t end, bool has_headers);
  void add(RecordBuffer::View record, const Headers& headers);
  /// Until this returns, the folder is no snapshot.
  void finish();

 private:
  void write_block();
  void end_part();

  std::filesystem::path folder_;
  /// The folder itself, which is locked.
  OpenFile lock_;
  format::Snapshot manifest_;
  OpenFile file_{nullptr, std::fclose};
  std::string block_;
  std::string value_;
};

/// Also gives its checksum.
std::pair<format::Snapshot, std::uint64_t> read_snapshot_manifest(
    const std::filesystem::path& folder);

/// Gives the file of that part a block at a time, and stops early if `use` gives false. Only at the
/// end can it tell that the file has changed.
void read_snapshot_part(const std::filesystem::path& folder, const format::Snapshot& manifest,
                        int part, const std::function<bool(std::string_view block)>& use);

}  // namespace weir::detail

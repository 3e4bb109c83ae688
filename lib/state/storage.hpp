#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "state/key_range.hpp"
#include "state/last_changes.hpp"
#include "weir/errors.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// Local files cannot be opened, and never will be.
struct DamagedFiles : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

struct Stored {
  std::string_view value;
  Timestamp time;
};

/// Its views last until the next step.
class StorageCursor {
 public:
  virtual ~StorageCursor() = default;
  virtual bool next() = 0;
  [[nodiscard]] virtual std::string_view key() const = 0;
  [[nodiscard]] virtual Stored stored() const = 0;
};

/// For one thread at a time. It sees at least all that was written before its last `release`.
class StorageReader {
 public:
  virtual ~StorageReader() = default;
  /// The view lasts until the next call.
  virtual std::optional<Stored> get(std::size_t table, std::string_view key) = 0;
  /// `range` must outlive the cursor, which is of no use after a `release`.
  virtual std::unique_ptr<StorageCursor> cursor(std::size_t table, const KeyRange& range) = 0;
  /// Lets go of the snapshot, which keeps old pages alive and the map from growing.
  virtual void release() = 0;
};

/// One table's part of a write, applied in the order of these members.
struct TableWrite {
  bool clear = false;
  LastChanges changes;
  std::string erase_below;
};

enum class Atomicity {
  all_or_nothing,
  /// Some of the changes may land alone, but the metadata only with the last of them.
  metadata_last,
};

/// Ordered tables of committed bytes, with one writer and any number of readers.
class Storage {
 public:
  virtual ~Storage() = default;
  /// The reader must not outlive the storage.
  virtual std::unique_ptr<StorageReader> reader() = 0;
  /// False if a reader is in the way; try again later.
  [[nodiscard]] virtual bool write(const std::vector<TableWrite>& tables, std::string_view metadata,
                                   Atomicity atomicity) = 0;
  /// Where temporary files may lie, if anywhere.
  [[nodiscard]] virtual std::optional<std::filesystem::path> folder() const { return std::nullopt; }
};

}  // namespace weir::detail

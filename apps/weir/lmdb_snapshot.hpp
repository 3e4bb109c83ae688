#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "state/lmdb_table.hpp"
#include "state/local_metadata.hpp"

namespace weir::detail {

/// One moment of a task's files, which another process may be writing. It changes no data.
class LmdbSnapshot {
 public:
  /// Throws Error.
  explicit LmdbSnapshot(const std::filesystem::path& directory);

  [[nodiscard]] const LocalMetadata& metadata() const { return metadata_; }
  [[nodiscard]] std::size_t size(const std::string& store) const;
  [[nodiscard]] std::unique_ptr<StorageCursor> cursor(const std::string& store,
                                                      const KeyRange& range) const;

 private:
  [[nodiscard]] MDB_dbi table(const std::string& name) const;

  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> environment_{nullptr, mdb_env_close};
  std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)> transaction_{nullptr, mdb_txn_abort};
  LocalMetadata metadata_;
};

}  // namespace weir::detail

#pragma once

#include <lmdb.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "state/lmdb_checksums.hpp"
#include "state/storage.hpp"

// One LMDB database as a table that takes any key, where LMDB itself takes 1 to 511 bytes.
// docs/formats.md gives the encoding.

namespace weir::detail::lmdb {

/// Carries LMDB's code up to where the environment's path is known.
struct Fault : EnvironmentError {
  explicit Fault(int result) : EnvironmentError{mdb_strerror(result)}, code{result} {}
  int code;
};

inline void check(int result) {
  if (result != MDB_SUCCESS) throw Fault{result};
}

inline MDB_val to_val(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

inline std::string_view to_view(const MDB_val& val) {
  return {static_cast<const char*>(val.mv_data), val.mv_size};
}

/// The entries as LMDB has them.
void for_each_raw(MDB_txn* transaction, MDB_dbi table,
                  const std::function<void(std::string_view key, std::string_view value)>& visit);
/// Empty if none has been written.
std::optional<std::string_view> read_metadata(MDB_txn* transaction, MDB_dbi table);
/// Its checksum covers the names of the tables, so write it again after adding one.
void write_metadata(MDB_txn* transaction, MDB_dbi table, const std::string& metadata);

/// These two throw DamagedFiles for an entry that has changed since the files were opened.
std::optional<Stored> get(MDB_txn* transaction, MDB_dbi table, std::string_view key);
std::unique_ptr<StorageCursor> open_cursor(MDB_txn* transaction, MDB_dbi table,
                                           const KeyRange& range);

/// Estimates the memory that a transaction holds, which LMDB does not tell.
class PageBudget {
 public:
  explicit PageBudget(std::size_t bytes) : left_{bytes} {}

  /// Takes note of a value that is written or erased at that address.
  void touch(std::string_view value);
  [[nodiscard]] bool is_spent() const { return left_ == 0; }

 private:
  std::size_t left_;
  std::uintptr_t page_ = 0;
};

/// Goes on from the change `next`, and moves it. False if the budget ran out before the end.
bool apply(MDB_txn* transaction, MDB_dbi table, const TableWrite& write, std::size_t& next,
           PageBudget& budget);

}  // namespace weir::detail::lmdb

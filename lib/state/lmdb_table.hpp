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

using Handle = std::unique_ptr<MDB_env, decltype(&mdb_env_close)>;
using Transaction = std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)>;

/// It has yet to be opened.
inline Handle make_handle(std::size_t tables, std::size_t map_bytes) {
  MDB_env* made = nullptr;
  check(mdb_env_create(&made));
  Handle handle{made, mdb_env_close};
  check(mdb_env_set_maxdbs(made, static_cast<MDB_dbi>(tables)));
  check(mdb_env_set_mapsize(made, map_bytes));
  return handle;
}

inline Transaction begin(MDB_env* handle, unsigned flags) {
  MDB_txn* transaction = nullptr;
  check(mdb_txn_begin(handle, nullptr, flags, &transaction));
  return {transaction, mdb_txn_abort};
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

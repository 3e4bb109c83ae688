#include "lmdb_snapshot.hpp"

#include <fmt/format.h>

namespace weir::detail {

using lmdb::check;

LmdbSnapshot::LmdbSnapshot(const std::filesystem::path& directory) try {
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  environment_.reset(environment);
  check(mdb_env_set_maxdbs(environment, 4096));
  check(mdb_env_open(environment, directory.c_str(), MDB_RDONLY | MDB_NOTLS, 0600));
  MDB_txn* transaction = nullptr;
  int result = 0;
  while ((result = mdb_txn_begin(environment, nullptr, MDB_RDONLY, &transaction)) ==
         MDB_MAP_RESIZED) {
    check(mdb_env_set_mapsize(environment, 0));
  }
  check(result);
  transaction_.reset(transaction);
  if (const auto bytes = lmdb::read_metadata(transaction, table(lmdb::metadata_table)))
    metadata_ = decode_local_metadata(*bytes, directory.string());
} catch (const lmdb::Fault& fault) {
  throw Error{
      fmt::format("cannot read the local state in {}: {}", directory.string(), fault.what())};
}

MDB_dbi LmdbSnapshot::table(const std::string& name) const {
  MDB_dbi table = 0;
  check(mdb_dbi_open(transaction_.get(), name.c_str(), 0, &table));
  return table;
}

std::size_t LmdbSnapshot::size(const std::string& store) const {
  MDB_stat statistics{};
  check(mdb_stat(transaction_.get(), table(store), &statistics));
  return statistics.ms_entries;
}

std::unique_ptr<StorageCursor> LmdbSnapshot::cursor(const std::string& store,
                                                    const KeyRange& range) const {
  if (size(lmdb::metadata_table) < 2)
    throw Error{
        "the local state is in an earlier format. Start the application once to upgrade it"};
  return lmdb::open_cursor(transaction_.get(), table(store), range);
}

}  // namespace weir::detail

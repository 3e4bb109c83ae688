#include "state/lmdb_packing.hpp"

#include "state/lmdb_table.hpp"

namespace weir::detail::lmdb {

void write_packed_copy(MDB_txn* transaction, const std::filesystem::path& folder) {
  MDB_dbi table = 0;
  check(mdb_dbi_open(transaction, nullptr, 0, &table));
  std::vector<std::string> names;
  for_each_raw(transaction, table, [&](std::string_view name, auto) { names.emplace_back(name); });
  MDB_envinfo info{};
  check(mdb_env_info(mdb_txn_env(transaction), &info));

  const Handle copy = make_handle(names.size(), info.me_mapsize);
  check(mdb_env_open(copy.get(), folder.c_str(), MDB_NOLOCK | MDB_NOSYNC, 0600));
  for (const std::string& name : names) {
    check(mdb_dbi_open(transaction, name.c_str(), 0, &table));
    Transaction part = begin(copy.get(), 0);
    MDB_dbi packed = 0;
    check(mdb_dbi_open(part.get(), name.c_str(), MDB_CREATE, &packed));
    std::size_t bytes = 0;
    for_each_raw(transaction, table, [&](std::string_view key, std::string_view value) {
      MDB_val raw_key = to_val(key);
      MDB_val raw_value = to_val(value);
      check(mdb_put(part.get(), packed, &raw_key, &raw_value, MDB_APPEND));
      // LMDB holds a transaction's pages in memory.
      if (bytes += key.size() + value.size(); bytes < 1U << 20U) return;
      check(mdb_txn_commit(part.release()));
      part = begin(copy.get(), 0);
      bytes = 0;
    });
    check(mdb_txn_commit(part.release()));
  }
  check(mdb_env_sync(copy.get(), 1));
}

}  // namespace weir::detail::lmdb

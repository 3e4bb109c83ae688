#include "upgrade/local_files.hpp"

#include <fmt/format.h>

#include <memory>

#include "state/lmdb_integrity.hpp"
#include "state/lmdb_storage.hpp"
#include "state/lmdb_table.hpp"
#include "state/local_metadata.hpp"

namespace weir::detail::upgrade {
namespace {

using lmdb::check;

/// One transaction on one folder's files.
class Files {
 public:
  Files(const std::filesystem::path& folder, std::size_t map_bytes, unsigned flags)
      : flags_{flags} {
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    environment_.reset(environment);
    check(mdb_env_set_maxdbs(environment, 4096));
    check(mdb_env_set_mapsize(environment, map_bytes));
    check(mdb_env_open(environment, folder.c_str(), flags | MDB_NOLOCK, 0600));
    begin();
  }

  [[nodiscard]] MDB_txn* transaction() const { return transaction_.get(); }
  [[nodiscard]] MDB_dbi table(const char* name) const {
    MDB_dbi table = 0;
    check(mdb_dbi_open(transaction(), name, flags_ == MDB_RDONLY ? 0 : MDB_CREATE, &table));
    return table;
  }
  void commit() {
    check(mdb_txn_commit(transaction_.release()));
    begin();
  }

 private:
  void begin() {
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment_.get(), nullptr, flags_, &transaction));
    transaction_.reset(transaction);
  }

  unsigned flags_;
  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> environment_{nullptr, mdb_env_close};
  std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)> transaction_{nullptr, mdb_txn_abort};
};

void copy_with_checksums(const Files& from, Files& to, const std::string& name) {
  constexpr std::size_t bytes_a_transaction = 16U << 20U;
  const MDB_dbi table = to.table(name.c_str());
  std::size_t bytes = 0;
  std::string checked;
  lmdb::for_each_raw(from.transaction(), from.table(name.c_str()),
                     [&](std::string_view key, std::string_view value) {
                       append_big_endian(lmdb::checksum_of(key, value), checked = value);
                       MDB_val raw_key = lmdb::to_val(key);
                       MDB_val raw_value = lmdb::to_val(checked);
                       check(mdb_put(to.transaction(), table, &raw_key, &raw_value, MDB_APPEND));
                       bytes += key.size() + checked.size();
                       if (bytes < bytes_a_transaction) return;
                       to.commit();
                       bytes = 0;
                     });
}

void convert(const std::filesystem::path& folder, const std::filesystem::path& scratch) {
  // Addresses cost nothing, and the new file must never outgrow them.
  const std::size_t map_bytes = (4 * file_size(folder / "data.mdb")) + initial_map_bytes;
  const Files from{folder, map_bytes, MDB_RDONLY};
  const auto old = lmdb::read_metadata(from.transaction(), from.table(lmdb::metadata_table));
  const std::string metadata =
      encode(old ? decode_local_metadata(*old, folder.string()) : LocalMetadata{});
  Files to{scratch, map_bytes, 0};
  lmdb::for_each_raw(from.transaction(), from.table(nullptr), [&](std::string_view name, auto) {
    if (name != lmdb::metadata_table) copy_with_checksums(from, to, std::string{name});
  });
  lmdb::write_metadata(to.transaction(), to.table(lmdb::metadata_table), metadata);
  to.commit();
  rename(scratch / "data.mdb", folder / "data.mdb");
}

void upgrade_folder(const std::filesystem::path& folder) try {
  const std::filesystem::path scratch = folder / "upgrading";
  remove_all(scratch);
  if (lmdb::inspect(folder, lmdb::Depth::metadata) != lmdb::Contents::without_checksums) return;
  lmdb::inspect(folder, lmdb::Depth::all);
  create_directory(scratch);
  convert(folder, scratch);
  remove_all(scratch);
} catch (const DamagedFiles&) {
  // Whoever opens them sets them aside, and says so.
  return;
} catch (const lmdb::Fault& fault) {
  throw EnvironmentError{
      fmt::format("cannot add checksums to the local state in {}: {}. That needs room for a copy "
                  "of it. Nothing is lost: make room and start again",
                  folder.string(), fault.what())};
}

}  // namespace

void add_checksums(const std::filesystem::path& directory) {
  for (const auto& entry : std::filesystem::directory_iterator{directory}) {
    if (entry.is_directory() && !entry.path().has_extension()) upgrade_folder(entry.path());
  }
}

}  // namespace weir::detail::upgrade

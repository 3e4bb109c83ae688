#pragma once

#include <lmdb.h>

#include <filesystem>

namespace weir::detail::lmdb {

/// Writes all tables of a transaction to `data.mdb` in an empty folder, in full pages, and syncs
/// it. LMDB's own compaction would copy pages that are three quarters empty. Throws Fault.
void write_packed_copy(MDB_txn* transaction, const std::filesystem::path& folder);

}  // namespace weir::detail::lmdb

#pragma once

#include <filesystem>

namespace weir::detail::lmdb {

/// Throws DamagedFiles if the structure of the folder's `data.mdb` is unsound. LMDB trusts its
/// file, and dies by a signal on one that is cut short or overwritten, so this reads every page in
/// use first. The format has no checksums: a changed byte within a key or a value cannot be seen.
void check_integrity(const std::filesystem::path& directory);

}  // namespace weir::detail::lmdb

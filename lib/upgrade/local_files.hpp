#pragma once

#include <filesystem>

namespace weir::detail::upgrade {

/// Writes the LMDB files of 1.0.0 and 1.1.0 in an application's folder again, with checksums. Each
/// is replaced in one step, so a crash loses nothing. Damaged files are left as they are.
void add_checksums(const std::filesystem::path& directory);

}  // namespace weir::detail::upgrade

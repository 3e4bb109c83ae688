#pragma once

#include <filesystem>
#include <string>

namespace weir::detail::lmdb {

enum class Depth { metadata, all };
enum class Contents { none, without_checksums, with_checksums };

/// Throws DamagedFiles if the folder's `data.mdb` is unsound. LMDB trusts its file, and dies by a
/// signal or gives wrong values if that has changed, so this reads every page in use first.
Contents inspect(const std::filesystem::path& directory, Depth depth,
                 std::string* metadata = nullptr);

}  // namespace weir::detail::lmdb

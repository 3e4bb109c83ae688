#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "state/storage.hpp"

namespace weir::detail {

inline constexpr std::size_t initial_map_bytes = std::size_t{256} << 20U;

/// Opens or creates the environment in `directory`. `read_metadata` sees what was last written with
/// the tables, before anything is changed, and may throw to leave the files as they are.
std::shared_ptr<Storage> open_lmdb_storage(
    const std::filesystem::path& directory, const std::vector<std::string>& tables,
    const std::function<void(std::string_view)>& read_metadata,
    std::size_t map_bytes = initial_map_bytes);

}  // namespace weir::detail

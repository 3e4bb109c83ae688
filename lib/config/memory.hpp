#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "config/config.hpp"

namespace weir::detail {

inline constexpr std::size_t least_memory = 64U << 20U;

/// The lowest limit of this process's control group and those around it. `root` stands for "/".
std::optional<std::size_t> container_memory(const std::filesystem::path& root = "/");

/// Sets each of the cache's and the buffers' limits that was not given, so that all fit in `total`.
void share_memory(std::size_t total, const Settings& given, Config& config);

}  // namespace weir::detail

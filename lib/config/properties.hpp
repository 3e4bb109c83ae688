#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::detail {

/// Reads the bytes of a Java properties file. Throws Error, which names the line but no value.
std::vector<std::pair<std::string, std::string>> parse_properties(std::string_view bytes);

/// Throws Error, with the cause alone, also for a file of more than 1 MiB.
std::string read_small_file(const std::string& path);

}  // namespace weir::detail

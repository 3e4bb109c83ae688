#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::detail {

/// Reads the bytes of a Java properties file. Throws Error, which names the line but no value.
std::vector<std::pair<std::string, std::string>> parse_properties(std::string_view bytes);

}  // namespace weir::detail

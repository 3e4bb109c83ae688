#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::detail {

/// The version in the mark with which a stored value begins, if it has one.
std::optional<std::int32_t> marked_version(std::string_view bytes);

}  // namespace weir::detail

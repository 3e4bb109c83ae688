#pragma once

#include <string_view>

namespace weir::detail::json {

/// An object with this field stands for a value that could not be converted. The field says why,
/// and quotes no record.
inline constexpr std::string_view problem_field = "weir:problem";

}  // namespace weir::detail::json

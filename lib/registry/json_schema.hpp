#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace weir::detail::registry {

// All of these throw SerdeError.

/// Empty if it has none.
std::string title_of(std::string_view json_schema);

/// Safe to call from several threads.
using JsonValidator = std::function<void(std::string_view document)>;
JsonValidator make_validator(std::string_view json_schema);

}  // namespace weir::detail::registry

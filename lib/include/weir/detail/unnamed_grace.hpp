#pragma once

#include "weir/time.hpp"

namespace weir::detail {

/// The default grace of every kind of window. Windows that still have it are refused.
inline constexpr Duration unnamed_grace = Duration::min();

}  // namespace weir::detail

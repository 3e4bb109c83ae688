#pragma once

#include <string>

#include "weir/time.hpp"

namespace weir::detail {

/// Throws UsageError if the author of the step has named no grace.
void check_grace(const std::string& step, Duration grace);

}  // namespace weir::detail

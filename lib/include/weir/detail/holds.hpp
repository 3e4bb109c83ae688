#pragma once

#include "weir/context.hpp"

namespace weir::detail {

/// Whether a step downstream goes by the watermark, and so waits for this processor's hold.
bool is_hold_awaited(const Context& context);

}  // namespace weir::detail

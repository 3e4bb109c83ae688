#pragma once

#include "weir/context.hpp"

namespace weir::detail {

/// False if the processor's task takes its records in order of time, and not of their offsets.
bool keeps_offset_order(const Context& context);

}  // namespace weir::detail

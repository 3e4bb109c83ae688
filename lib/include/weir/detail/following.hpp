#pragma once

#include "weir/context.hpp"

namespace weir::detail {

/// For a callback that runs whenever the watermark rises. Unless it goes on to write to a store or
/// to forward, it causes no commit: its saved numbers and its hold wait for the next one.
void only_follow_time(const Context& context);

}  // namespace weir::detail

#pragma once

#include <thread>

#include "actors/services.hpp"

namespace weir::detail {

/// Looks now and then at which node each busy task is in, and adds the time to the metrics.
std::jthread start_time_sampler(Services& services);

}  // namespace weir::detail

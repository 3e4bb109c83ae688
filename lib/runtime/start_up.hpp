#pragma once

#include "actors/services.hpp"
#include "runtime/platform.hpp"

namespace weir::detail {

/// Opens the state directory and the clients, refuses a build or files that do not fit the cluster,
/// and only then sets up the topics. It blocks, and throws Error.
Partitioning start_up(Services& services, const Platform& platform);

}  // namespace weir::detail

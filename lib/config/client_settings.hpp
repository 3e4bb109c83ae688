#pragma once

#include "config/config.hpp"

namespace weir::detail {

/// Sorts the settings that Weir does not read itself among the clients and topics. Warns of those
/// that only Java knows, and throws UsageError for the rest.
void apply_client_settings(const Properties& given, Config& config);

}  // namespace weir::detail

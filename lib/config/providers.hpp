#pragma once

#include "config/config.hpp"

namespace weir::detail {

/// Fills in `${provider:path:key}` in the values, as Kafka's providers for files, directories and
/// the environment do, and takes `config.providers*` out. Throws UsageError.
void apply_providers(Properties& given);

}  // namespace weir::detail

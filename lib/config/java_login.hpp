#pragma once

#include "config/given_settings.hpp"

namespace weir::detail {

/// Puts librdkafka's SASL settings in place of those of Java's that are there. Throws UsageError,
/// which holds no secret.
void translate_login(GivenSettings& settings, bool has_token_handler);

}  // namespace weir::detail

#pragma once

#include <functional>

#include "config/given_settings.hpp"
#include "weir/handlers.hpp"

namespace weir::detail {

/// For a librdkafka that was built without OIDC, as Debian 12's is. It takes those settings out,
/// and gives what fetches tokens by them, or nothing if they name no endpoint. Throws UsageError.
std::function<LoginToken()> take_token_endpoint(GivenSettings& settings);

}  // namespace weir::detail

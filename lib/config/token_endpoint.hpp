#pragma once

#include <functional>

#include "config/given_settings.hpp"
#include "weir/handlers.hpp"

namespace weir::detail {

/// Takes out the settings of a login by client credentials, and gives what fetches tokens by them.
/// Debian 12's librdkafka cannot, and before 2.11 none can be told of a private authority. It gives
/// nothing if they name no endpoint or ask for more than that login, or if the program has a
/// handler. Throws UsageError.
std::function<LoginToken()> take_token_endpoint(GivenSettings& settings, bool has_token_handler);

}  // namespace weir::detail

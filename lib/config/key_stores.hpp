#pragma once

#include <string_view>

#include "config/config.hpp"

namespace weir::detail {

/// Whether it is one of Java's settings for TLS that librdkafka lacks.
bool is_key_store_setting(std::string_view name);

/// Puts PEM in place of the stores that librdkafka cannot read: any trust store, and a key store
/// that is not PKCS #12. Throws UsageError, which holds no secret.
ClientProperties open_key_stores(ClientProperties clients, const Log& log);

}  // namespace weir::detail

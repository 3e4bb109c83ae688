#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the linked librdkafka says of its own configuration. Nothing here does I/O.

namespace weir::detail::librdkafka {

/// For finding a near miss. It lacks some rare ones.
std::vector<std::string> property_names();
bool is_property(const std::string& name);
std::int64_t nearest_in_range(const std::string& name, std::int64_t number);
bool is_secret(std::string_view name);

/// Why the value is refused, if it is. The text never holds a secret.
std::optional<std::string> check_property(const std::string& name, const std::string& value);

}  // namespace weir::detail::librdkafka

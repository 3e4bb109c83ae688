#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Exact decimals, as text and as Java's BigDecimal gives them in bytes. These throw SerdeError.

namespace weir::detail {

inline constexpr std::size_t most_decimal_digits = 1000;

/// Without an exponent, a plus or leading zeros, and so a JSON number. It keeps its places.
std::string plain_decimal(std::string_view text);

/// `unscaled` is big-endian, in two's complement.
std::string decimal_text(std::string_view unscaled, std::int64_t scale);
/// The digits of the unscaled value, with no sign and no leading zeros. It must be exact.
std::string unscaled_digits(std::string_view text, std::size_t scale);
/// In as few bytes as it needs, but at least `least_size`.
std::string unscaled_bytes(std::string_view digits, bool is_negative, std::size_t least_size);

}  // namespace weir::detail

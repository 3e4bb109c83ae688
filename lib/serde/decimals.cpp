#include "serde/decimals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.hpp"
#include "weir/decimal.hpp"
#include "weir/errors.hpp"

namespace weir {
namespace detail {
namespace {

bool has_sign_bit(std::string_view bytes) { return !bytes.empty() && (bytes[0] & 0x80) != 0; }

/// Big-endian, and modulo its size.
void multiply_and_add(std::string& number, unsigned factor, unsigned carry) {
  for (char& byte : std::views::reverse(number)) {
    carry += static_cast<unsigned char>(byte) * factor;
    byte = static_cast<char>(carry & 0xffU);
    carry >>= 8U;
  }
}

void negate(std::string& number) {
  for (char& byte : number) byte = static_cast<char>(~byte);
  multiply_and_add(number, 1, 1);
}

char take_last_digit(std::string& number) {
  unsigned remainder = 0;
  for (char& byte : number) {
    remainder = (remainder << 8U) | static_cast<unsigned char>(byte);
    byte = static_cast<char>(remainder / 10);
    remainder %= 10;
  }
  return static_cast<char>('0' + remainder);
}

[[noreturn]] void throw_too_many_digits() {
  throw SerdeError{fmt::format("a decimal can have at most {} digits", most_decimal_digits)};
}

std::string with_point(bool is_negative, std::string digits, std::int64_t scale) {
  constexpr auto most = static_cast<std::int64_t>(most_decimal_digits);
  digits.erase(0, digits.find_first_not_of('0'));
  if (scale > most || scale < -most || std::ssize(digits) - std::min<std::int64_t>(scale, 0) > most)
    throw_too_many_digits();
  if (scale < 0 && !digits.empty()) digits.append(static_cast<std::size_t>(-scale), '0');
  const auto places = static_cast<std::size_t>(std::max<std::int64_t>(scale, 0));
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  if (places > 0) digits.insert(digits.size() - places, 1, '.');
  return is_negative ? '-' + digits : digits;
}

}  // namespace

std::string plain_decimal(std::string_view text) {
  const auto without_plus = [](std::string_view part) {
    return part.substr(part.starts_with('+') && !part.starts_with("+-") ? 1 : 0);
  };
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  const auto exponent =
      mark < text.size() ? parse_number<std::int32_t>(without_plus(text.substr(mark + 1))) : 0;
  std::string digits{text.starts_with('-') ? text.substr(1, mark - 1)
                                           : without_plus(text.substr(0, mark))};
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos)
    throw SerdeError{concealed(text) + " is not a decimal number"};
  const auto places = static_cast<std::int64_t>(digits.size() - point);
  return with_point(text.starts_with('-'), std::move(digits), places - *exponent);
}

std::string decimal_text(std::string_view unscaled, std::int64_t scale) {
  if (unscaled.size() > 2 * most_decimal_digits) throw_too_many_digits();
  std::string magnitude{unscaled};
  if (has_sign_bit(unscaled)) negate(magnitude);
  std::string digits;
  while (magnitude.find_first_not_of('\0') != std::string::npos)
    digits += take_last_digit(magnitude);
  return with_point(has_sign_bit(unscaled), {digits.rbegin(), digits.rend()}, scale);
}

std::string unscaled_digits(std::string_view text, std::size_t scale) {
  std::string digits = plain_decimal(text).substr(text.starts_with('-') ? 1 : 0);
  const std::size_t point = std::min(digits.find('.'), digits.size());
  if (digits.erase(point, 1).find_first_not_of('0', point + scale) != std::string::npos) {
    throw SerdeError{
        fmt::format("{} has more than {} digits after the point", concealed(text), scale)};
  }
  digits.resize(point + scale, '0');
  return digits.erase(0, digits.find_first_not_of('0'));
}

std::string unscaled_bytes(std::string_view digits, bool is_negative, std::size_t least_size) {
  std::string bytes(std::max(least_size, (digits.size() / 2) + 1), '\0');
  for (const char digit : digits) multiply_and_add(bytes, 10, static_cast<unsigned>(digit - '0'));
  if (is_negative) negate(bytes);
  while (bytes.size() > std::max<std::size_t>(least_size, 1) &&
         bytes[0] == (has_sign_bit(bytes.substr(1)) ? '\xff' : '\0')) {
    bytes.erase(0, 1);
  }
  return bytes;
}

namespace {

std::size_t checked_scale(int scale) {
  if (scale >= 0 && std::cmp_less_equal(scale, most_decimal_digits))
    return static_cast<std::size_t>(scale);
  throw UsageError{fmt::format("a scale must be 0 to {}, not {}", most_decimal_digits, scale)};
}

}  // namespace
}  // namespace detail

Decimal Decimal::from_units(std::int64_t units, int scale) {
  return {detail::plain_decimal(fmt::format("{}e-{}", units, detail::checked_scale(scale)))};
}

std::int64_t Decimal::units(int scale) const {
  const auto number = detail::parse_number<std::int64_t>(
      (text.starts_with('-') ? "-0" : "0") +
      detail::unscaled_digits(text, detail::checked_scale(scale)));
  if (number) return *number;
  throw SerdeError{
      fmt::format("{} is too large for 64 bits at scale {}", detail::concealed(text), scale)};
}

}  // namespace weir

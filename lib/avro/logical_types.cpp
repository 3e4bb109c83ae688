#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "avro/types.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"

namespace weir::detail::avro {
namespace {

bool is_negative(std::string_view bytes) { return !bytes.empty() && (bytes[0] & 0x80) != 0; }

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

std::string_view view_of(const weir::avro::Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::string decimal_text(std::string_view bytes, const Type& type) {
  if (bytes.size() > std::max(type.size, type.precision + 16)) {
    throw SerdeError{fmt::format("{} bytes are too many for a decimal of {} digits", bytes.size(),
                                 type.precision)};
  }
  std::string magnitude{bytes};
  if (is_negative(bytes)) negate(magnitude);
  std::string text;
  while (text.size() <= type.scale || magnitude.find_first_not_of('\0') != std::string::npos) {
    text += take_last_digit(magnitude);
  }
  if (type.scale > 0) text.insert(type.scale, 1, '.');
  if (is_negative(bytes)) text += '-';
  return {text.rbegin(), text.rend()};
}

std::string decimal_bytes(std::string_view text, const Type& type) {
  const auto refuse = [&] {
    throw SerdeError{fmt::format("{} is not a decimal of {} digits with {} after the point",
                                 in_quotes(text), type.precision, type.scale)};
  };
  std::string digits{text.substr(text.starts_with('-') ? 1 : 0)};
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const std::size_t end = point + type.scale;
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos ||
      digits.find_first_not_of('0', end) != std::string::npos) {
    refuse();
  }
  digits.resize(end, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.size() > type.precision) refuse();

  std::string bytes(std::max(type.size, (digits.size() / 2) + 1), '\0');
  for (const char digit : digits) multiply_and_add(bytes, 10, static_cast<unsigned>(digit - '0'));
  if (text.starts_with('-')) negate(bytes);
  const std::size_t least = std::max<std::size_t>(type.size, 1);
  while (bytes.size() > least && bytes[0] == (is_negative(bytes.substr(1)) ? '\xff' : '\0')) {
    bytes.erase(0, 1);
  }
  if (type.kind == Kind::fixed && bytes.size() != type.size) refuse();
  return bytes;
}

Value with_meaning(Value raw, const Type& type) {
  const auto number = [&] { return expect<std::int64_t>(raw); };
  switch (type.logical) {
    case Logical::none: return raw;
    case Logical::millis: return {timestamp(number())};
    case Logical::micros: return {weir::avro::MicroTime{std::chrono::microseconds{number()}}};
    case Logical::date: return {std::chrono::sys_days{std::chrono::days{number()}}};
    case Logical::decimal:
      return {weir::avro::Decimal{decimal_text(view_of(expect<weir::avro::Bytes>(raw)), type)}};
    case Logical::uuid: break;
  }
  Uuid uuid;
  if (const auto* text = std::get_if<std::string>(&raw.data)) {
    serde::uuid.decode(*text, uuid);
  } else {
    view_of(expect<weir::avro::Bytes>(raw))
        .copy(reinterpret_cast<char*>(uuid.bytes.data()), uuid.bytes.size());
  }
  return {uuid};
}

}  // namespace weir::detail::avro

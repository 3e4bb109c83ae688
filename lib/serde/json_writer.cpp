#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "weir/json.hpp"

namespace weir::detail::json {
namespace {

template <class Number>
void append_number(Number number, std::string& out) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(number)) throw SerdeError{fmt::format("JSON has no number {}", number)};
  }
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

void append_escape(char c, std::string& out) {
  constexpr std::string_view named = "\"\\\n\r\t\b\f";
  constexpr std::string_view names = "\"\\nrtbf";
  if (const std::size_t at = named.find(c); at != std::string_view::npos) {
    out += '\\';
    out += names[at];
  } else {
    out += fmt::format("\\u{:04x}", static_cast<int>(c));
  }
}

/// How much at the start is surely ASCII that needs no escape. It looks at eight bytes at a time.
std::size_t plain_length(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    // Each subtraction sets the top bit of a byte that was below its number.
    const std::uint64_t marks = word | (word - (ones * ' ')) | ((word ^ (ones * '"')) - ones) |
                                ((word ^ (ones * '\\')) - ones);
    if ((marks & (ones << 7U)) != 0) break;
  }
  return length;
}

}  // namespace

void write_string(std::string_view text, std::string& out) {
  out += '"';
  unsigned all_bits = 0;
  std::size_t copied = 0;
  for (std::size_t i = plain_length(text); i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    all_bits |= byte;
    if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
    out.append(text.substr(copied, i - copied));
    append_escape(text[i], out);
    copied = i + 1;
  }
  if (all_bits >= 0x80 && !is_utf8(text)) {
    throw SerdeError{in_quotes(text) + " is not UTF-8, so JSON cannot hold it"};
  }
  out.append(text.substr(copied));
  out += '"';
}

void write_number(std::int64_t number, std::string& out) { append_number(number, out); }
void write_number(std::uint64_t number, std::string& out) { append_number(number, out); }
void write_number(double number, std::string& out) { append_number(number, out); }
void write_number(float number, std::string& out) { append_number(number, out); }

void write_time(Timestamp time, std::string& out) {
  append_time(time, out += '"');
  out += '"';
}

}  // namespace weir::detail::json

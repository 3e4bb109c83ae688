#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "serde/decimals.hpp"
#include "serde/json_text.hpp"
#include "weir/json.hpp"

namespace weir::detail::json {
namespace {

template <class Number>
void append_number(Number number, std::string& out) {
  if constexpr (std::is_floating_point_v<Number>) {
    // JSON has no such numbers, so Jackson writes them as strings.
    if (std::isnan(number)) return write_string("NaN", out);
    if (std::isinf(number)) return write_string(number > 0 ? "Infinity" : "-Infinity", out);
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

/// How much at the start is surely plain.
std::size_t plain_length(std::string_view text) {
  if (text.size() < block_size) return 0;
  const std::size_t last = text.size() - block_size;
  for (std::size_t length = 0; length < last; length += block_size) {
    if (plain_bytes_in(text.data() + length) < block_size) return length;
  }
  return last + plain_bytes_in(text.data() + last);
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
    throw SerdeError{concealed(text) + " is not UTF-8, so JSON cannot hold it"};
  }
  out.append(text.substr(copied));
  out += '"';
}

void write_number(std::int64_t number, std::string& out) { append_number(number, out); }
void write_number(std::uint64_t number, std::string& out) { append_number(number, out); }
void write_number(double number, std::string& out) { append_number(number, out); }
void write_number(float number, std::string& out) { append_number(number, out); }

void write_name(std::string_view name, std::string& out) {
  // The usual name takes one append, where a string takes four.
  constexpr std::size_t longest = 29;
  std::array<char, longest + 3> quoted{'"'};
  std::size_t size = 0;
  for (; size < std::min(name.size(), longest) && is_plain(name[size]); ++size)
    quoted[size + 1] = name[size];
  if (size < name.size()) {
    write_string(name, out);
    out += ':';
    return;
  }
  quoted[size + 1] = '"';
  quoted[size + 2] = ':';
  out.append(quoted.data(), size + 3);
}

void write_decimal(const Decimal& decimal, std::string& out) {
  out += decimal.text.empty() ? "0" : plain_decimal(decimal.text);
}

void write_bytes(const std::vector<std::byte>& bytes, std::string& out) {
  write_string(absl::Base64Escape({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
               out);
}

}  // namespace weir::detail::json

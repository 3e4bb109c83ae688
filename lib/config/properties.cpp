#include "config/properties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "base/text_decoder.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view blanks = " \t\f";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.size(), text.find_first_of("\r\n"));
  std::string_view line = text.substr(0, end);
  text.remove_prefix(end);
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  skip_blanks(line);
  return line;
}

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

char16_t take_code_unit(std::string_view& text) {
  std::uint16_t unit = 0;
  if (text.size() < 4 ||
      std::from_chars(&text.front(), &text.front() + 4, unit, 16).ptr != &text.front() + 4) {
    throw Error{R"(\u needs four hexadecimal digits; write a backslash as \\)"};
  }
  text.remove_prefix(4);
  return unit;
}

/// Takes the escapes that follow too, since a character may need two.
std::string take_unicode_escapes(std::string_view& text) {
  std::u16string units{take_code_unit(text)};
  while (text.starts_with("\\u")) {
    text.remove_prefix(2);
    units += take_code_unit(text);
  }
  return to_utf8(units);
}

std::string take_until(std::string_view& text, std::string_view stops) {
  std::string out;
  while (!text.empty() && stops.find(text.front()) == std::string_view::npos) {
    const bool escaped = text.front() == '\\' && text.size() > 1;
    const char c = text[escaped ? 1 : 0];
    text.remove_prefix(escaped ? 2 : 1);
    const std::size_t control = escaped ? std::string_view{"tnrf"}.find(c) : std::string::npos;
    if (escaped && c == 'u') {
      out += take_unicode_escapes(text);
    } else {
      out += control == std::string::npos ? c : std::string_view{"\t\n\r\f"}[control];
    }
  }
  return out;
}

std::pair<std::string, std::string> split(std::string_view line) {
  std::string key = take_until(line, "=: \t\f");
  skip_blanks(line);
  if (line.starts_with('=') || line.starts_with(':')) line.remove_prefix(1);
  skip_blanks(line);
  return {std::move(key), take_until(line, "")};
}

}  // namespace

std::string read_small_file(const std::string& path) {
  constexpr std::size_t largest_file = 1U << 20U;
  std::ifstream file{path, std::ios::binary};
  std::string bytes(largest_file + 1, '\0');
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (!file.is_open() || file.bad()) throw Error{std::generic_category().message(errno)};
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  if (bytes.size() > largest_file) throw Error{"it is larger than the limit of 1 MiB"};
  return bytes;
}

std::vector<std::pair<std::string, std::string>> parse_properties(std::string_view bytes) {
  std::string decoded;
  TextDecoder{}.decode(bytes, true, decoded);
  std::vector<std::pair<std::string, std::string>> properties;
  std::string_view text = decoded;
  for (int number = 1; !text.empty(); ++number) {
    std::string line{take_line(text)};
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    for (; is_continued(line); ++number) {
      line.pop_back();
      line += take_line(text);
    }
    try {
      properties.push_back(split(line));
    } catch (const Error& error) {
      throw Error{fmt::format("line {}: {}", number, error.what())};
    }
  }
  return properties;
}

}  // namespace weir::detail

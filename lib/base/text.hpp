#pragma once

#include <charconv>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weir/time.hpp"

namespace weir::detail {

/// For a message: in quotes, escaped, and cut short if it is long. It is for names and settings,
/// and for a key where no offset tells the place.
std::string in_quotes(std::string_view bytes);

/// Bytes from a record for a message, which may reach a log: only their size, unless records are
/// being revealed.
std::string concealed(std::string_view bytes);
/// While the result is held, `concealed` quotes its bytes on every thread.
std::shared_ptr<void> reveal_records();

/// Escapes control characters and bytes that are not UTF-8, so that one line stays one line.
std::string printable(std::string_view bytes);

bool is_utf8(std::string_view bytes);

std::string_view trim(std::string_view text);

/// Such as "500ms" or "3d 4h".
std::string format_duration(Duration duration);

bool has_four_digit_year(Timestamp time);
/// ISO 8601 in UTC, or for any other year epoch milliseconds.
std::string format_time(Timestamp time);
void append_time(Timestamp time, std::string& out);

std::string message_of(const std::exception_ptr& error);

/// Empty unless all of `text` is such a number.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace weir::detail

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "serde/dates.hpp"
#include "weir/detail/json_tokens.hpp"
#include "weir/detail/ordered_serde.hpp"

namespace weir::detail {
namespace {

// In text 00 becomes 00 FF, and 00 00 ends it, so a shorter text sorts first whatever follows.
constexpr std::string_view zero{"\0", 1};
constexpr std::string_view escaped_zero{"\0\xff", 2};
constexpr std::string_view end_of_text{"\0\0", 2};

template <class Part>
Part take_as(std::string_view& bytes) {
  Part part{};
  OrderedForm::take(bytes, part);
  return part;
}

std::string print_part(char letter, std::string_view& bytes) {
  if (letter == 's') return take_as<std::string>(bytes);
  if (letter == 'u') return std::to_string(take_as<std::uint64_t>(bytes));
  if (letter == 'f') return fmt::to_string(take_as<double>(bytes));
  const auto number = take_as<std::int64_t>(bytes);
  return letter == 't' ? format_time(timestamp(number)) : std::to_string(number);
}

template <class Number>
Number number_in(std::string_view text) {
  if (const auto number = parse_number<Number>(trim(text))) return *number;
  throw SerdeError{concealed(text) + " is not a number of the wanted kind"};
}

void parse_part(char letter, std::string_view text, std::string& out) {
  if (letter == 's') return OrderedForm::append(text, out);
  if (letter == 'u') return OrderedForm::append(number_in<std::uint64_t>(text), out);
  if (letter == 'f') return OrderedForm::append(number_in<double>(text), out);
  const bool is_date = letter == 't' && !parse_number<std::int64_t>(trim(text));
  OrderedForm::append(
      is_date ? millis(parse_date(trim(text), Duration{0})) : number_in<std::int64_t>(text), out);
}

}  // namespace

void OrderedForm::throw_misfit() { throw SerdeError{"the bytes do not fit this serde::ordered"}; }

/// Values that compare equal get equal bytes, and all NaNs come last.
void OrderedForm::append(double number, std::string& out) {
  if (std::isnan(number)) number = std::numeric_limits<double>::quiet_NaN();
  const auto bits = std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number);
  append((bits & sign) != 0 ? ~bits : bits | sign, out);
}

void OrderedForm::append(std::string_view text, std::string& out) {
  for (std::size_t at = 0; (at = text.find(zero)) != std::string_view::npos;) {
    out.append(text.substr(0, at)).append(escaped_zero);
    text.remove_prefix(at + 1);
  }
  out.append(text).append(end_of_text);
}

void OrderedForm::take(std::string_view& bytes, std::uint64_t& number) {
  if (bytes.size() < sizeof number) throw_misfit();
  number = load_big_endian<std::uint64_t>(bytes);
  bytes.remove_prefix(sizeof number);
}

void OrderedForm::take(std::string_view& bytes, std::int64_t& number) {
  number = static_cast<std::int64_t>(take_as<std::uint64_t>(bytes) ^ sign);
}

void OrderedForm::take(std::string_view& bytes, double& number) {
  const auto bits = take_as<std::uint64_t>(bytes);
  number = std::bit_cast<double>((bits & sign) != 0 ? bits ^ sign : ~bits);
}

void OrderedForm::take(std::string_view& bytes, std::string& text) {
  for (text.clear();; text += zero) {
    const std::size_t at = std::min(bytes.find(zero), bytes.size());
    const std::string_view mark = bytes.substr(at, end_of_text.size());
    if (mark != end_of_text && mark != escaped_zero) throw_misfit();
    text += bytes.substr(0, at);
    bytes.remove_prefix(at + mark.size());
    if (mark == end_of_text) return;
  }
}

std::string OrderedForm::to_text(std::string_view bytes) const {
  if (letters.size() == 1) return print_part(letters.front(), bytes);
  std::string text = "[";
  for (const char letter : letters) {
    const std::string part = print_part(letter, bytes);
    const bool is_number =
        letter != 's' && letter != 't' && part.back() >= '0' && part.back() <= '9';
    is_number ? void(text += part) : json::write_string(part, text);
    text += ',';
  }
  json::close(']', text);
  return text;
}

std::string OrderedForm::from_text(std::string_view text) const {
  std::string bytes;
  if (letters.size() == 1) {
    parse_part(letters.front(), text, bytes);
    return bytes;
  }
  std::size_t count = 0;
  json::for_each_element(json::Document{text}.root(), [&](const json::Token& part) {
    std::string scratch;
    if (count++ >= letters.size()) return;
    parse_part(letters[count - 1],
               part.kind == json::Kind::string ? json::read_text(part, scratch) : part.text(),
               bytes);
  });
  if (count != letters.size())
    throw SerdeError{fmt::format("the array has {} parts, and not {}", count, letters.size())};
  return bytes;
}

}  // namespace weir::detail

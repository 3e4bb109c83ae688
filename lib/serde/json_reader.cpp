#include <absl/strings/charconv.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "serde/decimals.hpp"
#include "serde/json_problem.hpp"
#include "weir/json.hpp"

namespace weir {
namespace detail::json {
namespace {

std::string shown(const Token& json) {
  if (const Token* problem = json.kind == Kind::object ? find(json, problem_field) : nullptr)
    return fmt::format("a value that cannot be read ({})", printable(problem->text()));
  return concealed(json.kind == Kind::string ? std::string_view{json.start - 1, json.size + 2}
                                             : json.text());
}

/// Half of a surrogate pair, which a Java string can hold, becomes U+FFFD.
void unescape(std::string_view text, std::string& out) {
  constexpr std::string_view names = "\"\\/bfnrt";
  constexpr std::string_view named = "\"\\/\b\f\n\r\t";
  for (std::size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    out.append(text.substr(0, at));
    text.remove_prefix(at);
    if (text[1] != 'u') {
      out += named[names.find(text[1])];
      text.remove_prefix(2);
      continue;
    }
    std::u16string units;
    for (std::uint16_t unit = 0; text.starts_with("\\u"); text.remove_prefix(6)) {
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16);
      units += static_cast<char16_t>(unit);
    }
    icu::UnicodeString{units.data(), static_cast<std::int32_t>(units.size())}.toUTF8String(out);
  }
  out.append(text);
}

/// Protobuf's JSON quotes every 64-bit integer, and Jackson reads any number so.
bool may_be_number(const Token& json) {
  if (json.kind != Kind::string) return json.kind == Kind::integer || json.kind == Kind::fraction;
  return json.size > 0 &&
         json.text().find_first_not_of("0123456789+-.eE") == std::string_view::npos;
}

bool is_envelope(const Token& object) {
  const Token* schema = find(object, "schema");
  return schema != nullptr && schema->kind == Kind::object && find(*schema, "type") != nullptr &&
         find(object, "payload") != nullptr;
}

/// Some writers give every number a fraction, so 3.0 counts as an integer.
template <class Integer>
Integer read_integer(const Token& json, std::string_view expected) {
  if (!may_be_number(json)) throw_mismatch(expected, json);
  if (const auto number = parse_number<Integer>(json.text())) return *number;
  constexpr double largest_exact = 0x1p53;
  const double number = read_double(json);
  if (std::trunc(number) != number || number > largest_exact ||
      number < (std::is_signed_v<Integer> ? -largest_exact : 0)) {
    throw_mismatch(expected, json);
  }
  return static_cast<Integer>(number);
}

}  // namespace

void throw_mismatch(std::string_view expected, const Token& found) {
  throw SerdeError{fmt::format("expected {} but found {}", expected, shown(found))};
}

void throw_omitted_array() {
  throw SerdeError{
      "an update gives null both for NULL and for a large array that has not changed; set REPLICA "
      "IDENTITY FULL on the table"};
}

void find_all(const Token& object, std::span<Wanted> wanted) {
  if (object.kind != Kind::object) throw_mismatch("an object", object);
  // Most writers keep the order of the members.
  auto next = wanted.begin();
  for (const Token* key = object.begin(); key != object.end(); key = key[1].end()) {
    // Most names differ in their length or their first letter, which spares a call.
    const auto is_it = [&](const Wanted& each) {
      if (key->has_escapes) return is_escaped_text(*key, each.name);
      return key->size == each.name.size() &&
             (key->size == 0 || *key->start == each.name.front()) && key->text() == each.name;
    };
    const auto match =
        next != wanted.end() && is_it(*next) ? next : std::ranges::find_if(wanted, is_it);
    if (match == wanted.end()) continue;
    match->found = key + 1;
    next = match + 1;
  }
  if (next == wanted.begin() && is_envelope(object))
    throw SerdeError{"the row is in Kafka Connect's envelope, which serde::debezium reads"};
}

void throw_no_alternative(const Token& found, bool is_ambiguous) {
  throw SerdeError{shown(found) + (is_ambiguous
                                       ? " fits several of the variant's structs; give each a "
                                         "weir::constant field"
                                       : " fits none of the variant's types")};
}

std::string_view read_text(const Token& json, std::string& scratch) {
  if (json.kind != Kind::string) throw_mismatch("a string", json);
  if (!json.has_escapes) return json.text();
  scratch.clear();
  unescape(json.text(), scratch);
  return scratch;
}

bool is_escaped_text(const Token& json, std::string_view text) {
  std::string scratch;
  return read_text(json, scratch) == text;
}

void read_string(const Token& json, std::string& out) {
  const bool is_bare = json.kind >= Kind::boolean && json.kind <= Kind::fraction;
  const std::string_view text = is_bare ? json.text() : read_text(json, out);
  if (json.has_escapes) return;
  // Cheaper than an assignment, which must allow for an overlap.
  out.clear();
  out.append(text);
}

bool read_bool(const Token& json) {
  if (json.kind == Kind::boolean) return *json.start == 't';
  // MySQL's BOOLEAN is a TINYINT.
  if (json.kind == Kind::integer) return read_int64(json) != 0;
  const std::string text{json.text()};
  const bool is_true = absl::EqualsIgnoreCase(text, "true");
  if (!is_true && !absl::EqualsIgnoreCase(text, "false")) throw_mismatch("true or false", json);
  return is_true;
}

std::int64_t read_int64(const Token& json) {
  constexpr std::uint32_t digits_that_fit = 18;
  if (json.kind != Kind::integer || json.size > digits_that_fit || *json.start == '-')
    return read_integer<std::int64_t>(json, "a 64-bit integer");
  std::int64_t number = 0;
  for (const char digit : json.text()) number = (10 * number) + (digit - '0');
  return number;
}

std::uint64_t read_uint64(const Token& json) {
  return read_integer<std::uint64_t>(json, "an integer of 0 or more");
}

double read_double(const Token& json) {
  using Limits = std::numeric_limits<double>;
  if (json.kind == Kind::string) {
    if (is_text(json, "NaN")) return Limits::quiet_NaN();
    if (is_text(json, "Infinity")) return Limits::infinity();
    if (is_text(json, "-Infinity")) return -Limits::infinity();
  }
  if (!may_be_number(json)) throw_mismatch("a number", json);
  // Unlike the standard one, this tells a number that is too small from one that is too large.
  double number = 0;
  const auto [end, problem] = absl::from_chars(json.start, json.start + json.size, number);
  if (end != json.start + json.size) throw_mismatch("a number", json);
  if (problem != std::errc{} && std::abs(number) > 1) throw_out_of_range();
  return number;
}

void read_decimal(const Token& json, Decimal& decimal) {
  if (json.kind < Kind::integer || json.kind > Kind::string) throw_mismatch("a decimal", json);
  if (json.text().ends_with('='))
    throw_mismatch("a decimal; for Debezium's bytes give DebeziumOptions::decimal_scales,", json);
  decimal.text = plain_decimal(json.text());
}

/// Jackson writes Base64, and Gson an array.
void read_bytes(const Token& json, std::vector<std::byte>& bytes) {
  std::string decoded;
  if (std::string scratch; json.kind == Kind::array) {
    for_each_element(json, [&](const Token& byte) {
      const std::int64_t number = read_int64(byte);
      if (number < INT8_MIN || number > UINT8_MAX) throw_mismatch("a byte", byte);
      decoded += static_cast<char>(number);
    });
  } else if (!absl::Base64Unescape(std::string{read_text(json, scratch)}, &decoded)) {
    throw_mismatch("Base64", json);
  }
  BytesSerde::decode(decoded, bytes);
}

}  // namespace detail::json

bool JsonView::is_null() const { return inner_->kind == detail::json::Kind::null; }
bool JsonView::is_string() const { return inner_->kind == detail::json::Kind::string; }
bool JsonView::is_array() const { return inner_->kind == detail::json::Kind::array; }
bool JsonView::as_bool() const { return read_bool(*inner_); }
double JsonView::as_double() const { return read_double(*inner_); }
std::int64_t JsonView::as_int64() const { return read_int64(*inner_); }
std::uint64_t JsonView::as_uint64() const { return read_uint64(*inner_); }
void JsonView::read_string(std::string& out) const { detail::json::read_string(*inner_, out); }

Timestamp JsonView::as_time(const JsonOptions& options) const {
  return Timestamp{Duration{read_time(*inner_, {options.utc_offset}, Duration{1})}};
}

std::optional<JsonView> JsonView::find(std::string_view field) const {
  const auto* found = detail::json::find(*inner_, field);
  return found != nullptr ? std::optional{JsonView{*found}} : std::nullopt;
}

void JsonView::for_each_element(const std::function<void(JsonView)>& visit) const {
  detail::json::for_each_element(*inner_, [&](const auto& item) { visit(JsonView{item}); });
}

void JsonView::for_each_field(const std::function<void(std::string_view, JsonView)>& visit) const {
  detail::json::for_each_field(
      *inner_, [&](std::string_view name, const auto& item) { visit(name, JsonView{item}); });
}

}  // namespace weir

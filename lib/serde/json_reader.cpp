#include <fmt/core.h>
#include <simdjson.h>

#include <bit>
#include <cmath>

#include "base/text.hpp"
#include "serde/dates.hpp"
#include "weir/json.hpp"

namespace weir {
namespace {

using simdjson::dom::element;
using Handle = std::array<std::uintptr_t, 2>;

constexpr std::size_t deepest_nesting = 128;

JsonView view_of(element json) {
  auto view = detail::Access::make<JsonView>();
  detail::Access::inner(view) = std::bit_cast<Handle>(json);
  return view;
}

element element_of(const Handle& handle) { return std::bit_cast<element>(handle); }

[[noreturn]] void throw_mismatch(std::string_view expected, element found) {
  throw SerdeError{fmt::format("expected {} but found {}", expected,
                               detail::in_quotes(simdjson::minify(found)))};
}

template <class T>
T expect(const Handle& handle, std::string_view expected) {
  T value{};
  if (element_of(handle).get(value) != simdjson::SUCCESS) {
    throw_mismatch(expected, element_of(handle));
  }
  return value;
}

/// Some writers give every number a fraction, so 3.0 counts as an integer.
template <class Integer>
Integer expect_integer(const Handle& handle, std::string_view expected) {
  const element json = element_of(handle);
  if (!json.is_double() || json.is_int64() || json.is_uint64()) {
    return expect<Integer>(handle, expected);
  }
  constexpr double largest_exact = 0x1p53;
  const auto number = expect<double>(handle, expected);
  if (std::trunc(number) != number || number > largest_exact ||
      number < (std::is_signed_v<Integer> ? -largest_exact : 0)) {
    throw_mismatch(expected, json);
  }
  return static_cast<Integer>(number);
}

Timestamp gson_time(JsonView json, Duration utc_offset) {
  const auto part = [&](std::string_view group, std::string_view name, bool required) {
    const auto object = json.find(group);
    const auto number = object ? object->find(name) : std::nullopt;
    if (!number && required) throw SerdeError{fmt::format("the date lacks {}.{}", group, name)};
    return number ? number->as_int64() : 0;
  };
  const auto time = detail::to_timestamp(
      {part("date", "year", true), part("date", "month", true), part("date", "day", true),
       part("time", "hour", true), part("time", "minute", true), part("time", "second", false),
       part("time", "nano", false) / 1'000'000},
      utc_offset);
  if (!time) throw SerdeError{"the calendar has no such date and time"};
  return *time;
}

}  // namespace

JsonView JsonView::parse(std::string_view text) {
  // The DOM parser, because the on-demand one accepts malformed JSON in the parts that it skips.
  thread_local simdjson::dom::parser parser = [] {
    simdjson::dom::parser fresh;
    if (fresh.allocate(4096, deepest_nesting + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
    return fresh;
  }();
  element root;
  const auto error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::DEPTH_ERROR) {
    throw SerdeError{fmt::format("the JSON nests deeper than {} levels", deepest_nesting)};
  }
  if (error != simdjson::SUCCESS) {
    throw SerdeError{fmt::format("{} is not valid JSON: {}", detail::in_quotes(text),
                                 simdjson::error_message(error))};
  }
  return view_of(root);
}

bool JsonView::is_null() const { return element_of(inner_).is_null(); }
bool JsonView::is_string() const { return element_of(inner_).is_string(); }
bool JsonView::is_array() const { return element_of(inner_).is_array(); }
bool JsonView::as_bool() const { return expect<bool>(inner_, "true or false"); }
double JsonView::as_double() const { return expect<double>(inner_, "a number"); }

std::int64_t JsonView::as_int64() const {
  return expect_integer<std::int64_t>(inner_, "a 64-bit integer");
}

std::uint64_t JsonView::as_uint64() const {
  return expect_integer<std::uint64_t>(inner_, "an integer of 0 or more");
}

void JsonView::read_string(std::string& out) const {
  const element json = element_of(inner_);
  if (json.is_string() || !(json.is_int64() || json.is_uint64())) {
    out = expect<std::string_view>(inner_, "a string");
  } else {
    out = simdjson::minify(json);
  }
}

Timestamp JsonView::as_time(const JsonOptions& options) const {
  const element json = element_of(inner_);
  if (json.is_number()) {
    return detail::from_epoch_millis(expect_integer<std::int64_t>(inner_, "epoch milliseconds"));
  }
  if (json.is_object()) return gson_time(*this, options.utc_offset);
  return detail::parse_date(expect<std::string_view>(inner_, "a date"), options.utc_offset);
}

std::optional<JsonView> JsonView::find(std::string_view field) const {
  element value;
  const auto object = expect<simdjson::dom::object>(inner_, "an object");
  if (object.at_key(field).get(value) != simdjson::SUCCESS) return std::nullopt;
  return view_of(value);
}

void JsonView::for_each_element(const std::function<void(JsonView)>& visit) const {
  for (const element item : expect<simdjson::dom::array>(inner_, "an array")) visit(view_of(item));
}

void JsonView::for_each_field(const std::function<void(std::string_view, JsonView)>& visit) const {
  for (const auto field : expect<simdjson::dom::object>(inner_, "an object")) {
    visit(field.key, view_of(field.value));
  }
}

namespace detail::json {

void throw_in_field(std::string_view field, std::string_view problem) {
  throw SerdeError{fmt::format("field '{}': {}", field, problem)};
}

void throw_out_of_range() { throw SerdeError{"the number is out of range for its type"}; }

}  // namespace detail::json
}  // namespace weir

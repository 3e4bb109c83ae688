// Avro values as plain JSON: for defaults, messages and the embedded mode.

#include <fmt/format.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cmath>

#include "avro/types.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/text_decoder.hpp"

namespace weir::detail::avro {
namespace {

/// Each code point up to 255 stands for a byte.
weir::avro::Bytes bytes_in(std::string_view text) {
  weir::avro::Bytes bytes;
  const icu::UnicodeString units = icu::UnicodeString::fromUTF8(text);
  for (std::int32_t i = 0; i < units.length(); ++i) {
    if (units[i] > 0xff) throw SerdeError{concealed(text) + " has a character that is no byte"};
    bytes.push_back(static_cast<std::byte>(units[i]));
  }
  return bytes;
}

Value from_text(const std::string& text, const Type& type) {
  if (type.kind == Kind::string || std::ranges::count(type.symbols, text) > 0) return {text};
  weir::avro::Bytes bytes = bytes_in(text);
  if (type.kind == Kind::bytes || (type.kind == Kind::fixed && bytes.size() == type.size)) {
    return {std::move(bytes)};
  }
  throw SerdeError{fmt::format("{} does not fit the Avro {}", concealed(text), type.label())};
}

Value from_object(JsonView json, const Type& type, int depth) {
  Value::Fields fields;
  json.for_each_field([&](std::string_view name, JsonView item) {
    if (type.kind == Kind::map) fields.emplace_back(name, from_json(item, *type.parts[0], depth));
  });
  for (const Field& field : type.fields) {
    const auto given = json.find(field.name);
    if (!given && !field.fallback) throw_in_field(field.name, "it is missing");
    fields.emplace_back(field.name,
                        given ? from_json(*given, *field.type, depth) : *field.fallback);
  }
  return {std::move(fields)};
}

Value from_any_branch(JsonView json, const Type& type, int depth) {
  // Unions of records that refer to each other could otherwise take exponential time.
  thread_local std::int64_t failures = 0;
  if (depth == 0) failures = 0;
  std::string problem = "the union is empty";
  for (std::size_t branch = 0; branch < type.parts.size() && failures < most_values / 10;
       ++branch) {
    if (json.is_null() != (type.parts[branch]->kind == Kind::null)) continue;
    try {
      return in_branch(from_json(json, *type.parts[branch], depth + 1), type, branch);
    } catch (const SerdeError& error) {
      problem = error.what();
      ++failures;
    }
  }
  throw SerdeError{problem};
}

struct Printer {
  void operator()(std::nullptr_t) const { out += "null"; }
  void operator()(double number) const {
    std::isfinite(number) ? json::write(number, out) : json::write(fmt::to_string(number), out);
  }
  void operator()(const std::string& text) const {
    json::write(is_utf8(text) ? text : printable(text), out);
  }
  void operator()(const weir::avro::Bytes& bytes) const {
    std::u16string units;
    for (const std::byte byte : bytes) units += static_cast<char16_t>(byte);
    json::write(to_utf8(units), out);
  }
  template <class Unit>
  void operator()(std::chrono::sys_time<Unit> time) const {
    json::write(std::int64_t{time.time_since_epoch().count()}, out);
  }
  void operator()(const Decimal& decimal) const { (*this)(decimal.text); }
  void operator()(const Uuid& uuid) const { json::write(Serde{serde::uuid}.to_text(uuid), out); }
  void operator()(const Value::Array& items) const {
    out += '[';
    for (const Value& item : items) {
      std::visit(*this, item.data);
      out += ',';
    }
    json::close(']', out);
  }
  void operator()(const Value::Fields& fields) const {
    out += '{';
    for (const auto& [name, item] : fields) {
      (*this)(name);
      out += ':';
      std::visit(*this, item.data);
      out += ',';
    }
    json::close('}', out);
  }
  void operator()(std::integral auto plain) const { json::write(plain, out); }

  std::string& out;
};

Value plain_from_json(JsonView json, const Type& type, int depth) {
  // A union tells its branches apart by this.
  const json::Token& token = *Access::inner(json);
  const bool is_number = type.kind >= Kind::int32 && type.kind <= Kind::float64;
  if ((type.kind == Kind::boolean && token.kind != json::Kind::boolean) ||
      (is_number && json.is_string() &&
       token.text().find_first_of("0123456789") != std::string_view::npos))
    json::throw_mismatch("an Avro " + type.label(), token);
  switch (type.kind) {
    case Kind::null:
      if (!json.is_null()) throw SerdeError{"expected null"};
      return {};
    case Kind::boolean: return {json.as_bool()};
    case Kind::int32: return {std::int64_t{json::narrow<std::int32_t>(json.as_int64())}};
    case Kind::int64: return {json.as_int64()};
    case Kind::float32:
    case Kind::float64: return {json.as_double()};
    case Kind::choice: return from_any_branch(json, type, depth);
    case Kind::record:
    case Kind::map: return from_object(json, type, depth + 1);
    case Kind::array: {
      Value::Array items;
      json.for_each_element(
          [&](JsonView item) { items.push_back(from_json(item, *type.parts[0], depth + 1)); });
      return {std::move(items)};
    }
    default: {
      if (!json.is_string()) throw SerdeError{"expected a string for the Avro " + type.label()};
      std::string text;
      json.read_string(text);
      return from_text(text, type);
    }
  }
}

}  // namespace

Value from_json(JsonView json, const Type& type, int depth) {
  return with_meaning(plain_from_json(json, type, depth), type);
}

std::string print(const Value& value) {
  std::string text;
  std::visit(Printer{text}, value.data);
  return text;
}

std::string print(const Value& value, const weir::avro::Schema& schema) {
  const auto is_hinted = [](const Type& type) {
    return type.meaning != Meaning::none && type.logical == Logical::none;
  };
  if (std::ranges::none_of(Access::inner(schema)->all, is_hinted)) return print(value);
  std::string datum;
  schema.encode(value, datum);
  return print(schema.decode(datum));
}

Value parse(std::string_view json, const weir::avro::Schema& schema) {
  return from_json(JsonView::parse(json), *Access::inner(schema)->root);
}

void throw_unfit(const Value& found) {
  throw SerdeError{concealed(print(found)) + " does not fit the member's type"};
}

}  // namespace weir::detail::avro

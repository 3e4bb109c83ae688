#include <algorithm>

#include "base/text.hpp"
#include "weir/json.hpp"

namespace weir::detail {
namespace {

using compact::Type;

/// A layout repeats its names for each element, so a few bytes could ask for any amount.
constexpr std::size_t most_expanded_bytes = 32U << 20U;

template <class T>
void expand_as(VarintReader& in, std::string& json) {
  T value{};
  compact::read(in, value);
  json::write(value, json);
}

void expand(std::string_view layout, VarintReader& in, std::string& json, int depth);

void expand_fields(VarintReader fields, VarintReader& in, std::string& json, int depth) {
  for (json += '{'; !fields.empty();) {
    const std::size_t start = json.size();
    json::write_name(fields.sized(), json);
    const bool omits_null = fields.byte() != 0;
    const std::size_t value_start = json.size();
    const std::string_view layout = fields.sized();
    if (omits_null && layout != "j" && !layout.starts_with(static_cast<char>(Type::optional)))
      throw SerdeError{"its layout has a null that is no optional"};
    expand(layout, in, json, depth + 1);
    json += ',';
    if (omits_null && std::string_view{json}.substr(value_start) == "null,") json.resize(start);
  }
  json::close('}', json);
}

void expand(std::string_view layout, VarintReader& in, std::string& json, int depth) {
  if (layout.empty() || depth > compact::deepest + 1 || json.size() > most_expanded_bytes)
    throw SerdeError{"its layout is cut short, or asks for too much"};
  const std::string_view inner = layout.substr(1);
  switch (static_cast<Type>(layout.front())) {
    case Type::json: return void(json += in.sized());
    case Type::constant: return json::write_string(inner, json);
    case Type::text: return json::write_string(in.sized(), json);
    case Type::boolean: return expand_as<bool>(in, json);
    case Type::integer: return expand_as<std::int64_t>(in, json);
    case Type::natural: return expand_as<std::uint64_t>(in, json);
    case Type::float32: return expand_as<float>(in, json);
    case Type::float64: return expand_as<double>(in, json);
    case Type::time: return expand_as<Timestamp>(in, json);
    case Type::fields: return expand_fields(VarintReader{inner}, in, json, depth);
    case Type::optional:
      return in.byte() == 0 ? void(json += "null") : expand(inner, in, json, depth + 1);
    case Type::sequence:
      for (json += '['; in.byte() != 0; json += ',') expand(inner, in, json, depth + 1);
      return json::close(']', json);
  }
  throw SerdeError{"its layout has an unknown type"};
}

}  // namespace

void VarintReader::throw_cut_short() { throw SerdeError{"its bytes are cut short"}; }

void expand_compact(std::string_view layout, std::string_view bytes, std::string& json) {
  VarintReader in{bytes};
  expand(layout, in, json, 0);
}

bool compact::write_text(std::string_view text, std::string& out) {
  append_sized(text, out);
  return is_utf8(text);
}

void compact::add_field(std::string_view name, bool omits_null, std::string_view layout,
                        std::string& out) {
  append_sized(name, out);
  out += omits_null ? '\1' : '\0';
  append_sized(layout, out);
}

}  // namespace weir::detail

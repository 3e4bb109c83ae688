#pragma once

#include "weir/json.hpp"

namespace weir {

namespace detail::json {

template <class T>
struct JsonSerde {
  using Value = T;
  using HasCompactForm = JsonSerde;

  void encode(const T& value, std::string& out) const { write(value, out, {options.utc_offset}); }
  void decode(std::string_view bytes, T& value) const {
    read(Document{bytes}.root(), value, {options.utc_offset});
  }
  static Structure structure() { return {"JSON", json::structure<T>({}, {})}; }
  [[nodiscard]] CompactForm compact_form() const {
    return options.utc_offset == Duration{0} ? compact::form<T>() : CompactForm{};
  }

  JsonOptions options;
};

}  // namespace detail::json

namespace serde {

template <class T>
constexpr auto json(JsonOptions options) {
  return detail::json::JsonSerde<T>{options};
}

}  // namespace serde
}  // namespace weir

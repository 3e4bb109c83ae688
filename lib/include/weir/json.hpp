#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "weir/fields.hpp"
#include "weir/serde.hpp"

namespace weir {

/// Write this with designated initializers: it may grow at the end.
struct JsonOptions {
  /// For dates that state none.
  Duration utc_offset{0};
};

/// A part of a parsed document, for serdes whose fields are known only at run time. It lasts until
/// the thread parses another. Every function throws SerdeError if the JSON is not of that kind.
class JsonView {
 public:
  /// Checks all of `text`, which may nest 128 deep.
  static JsonView parse(std::string_view text);

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] std::int64_t as_int64() const;
  [[nodiscard]] std::uint64_t as_uint64() const;
  [[nodiscard]] double as_double() const;
  /// A string, or the digits of an integer: ids come as either.
  void read_string(std::string& out) const;
  /// ISO 8601, epoch milliseconds, or Gson's form of a Java LocalDateTime.
  [[nodiscard]] Timestamp as_time(const JsonOptions& options = {}) const;

  [[nodiscard]] std::optional<JsonView> find(std::string_view field) const;
  void for_each_element(const std::function<void(JsonView)>& visit) const;
  void for_each_field(const std::function<void(std::string_view, JsonView)>& visit) const;

 private:
  friend struct detail::Access;
  JsonView() = default;

  std::array<std::uintptr_t, 2> inner_{};
};

namespace detail::json {

void write_string(std::string_view text, std::string& out);
void write_number(std::int64_t number, std::string& out);
void write_number(std::uint64_t number, std::string& out);
void write_number(double number, std::string& out);
void write_number(float number, std::string& out);
void write_time(Timestamp time, std::string& out);
[[noreturn]] void throw_in_field(std::string_view field, std::string_view problem);
[[noreturn]] void throw_out_of_range();

template <class T>
concept Map = requires { typename T::mapped_type; };

template <class T>
concept Sequence =
    requires(T items, typename T::value_type item) { items.insert(items.end(), item); };

template <class T>
void write(const T& value, std::string& out);

template <class T>
void write_field(std::string_view name, const T& value, std::string& out) {
  write_string(name, out);
  out += ':';
  write(value, out);
  out += ',';
}

/// Each item leaves a comma behind it; the last one's becomes the bracket.
inline void close(char bracket, std::string& out) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

template <class T>
void write_member(std::string_view name, const T& value, std::string& out) {
  if constexpr (is_optional<T>) {
    if (!value) return;
  }
  write_field(name, value, out);
}

template <class T>
void write(const T& value, std::string& out) {
  if constexpr (HasFields<T>) {
    out += '{';
    std::apply([&](auto... field) { (write_member(field.name, value.*field.member, out), ...); },
               T::fields());
    close('}', out);
  } else if constexpr (std::same_as<T, std::string>) {
    write_string(value, out);
  } else if constexpr (std::same_as<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::signed_integral<T>) {
    write_number(std::int64_t{value}, out);
  } else if constexpr (std::unsigned_integral<T>) {
    write_number(std::uint64_t{value}, out);
  } else if constexpr (std::floating_point<T>) {
    write_number(value, out);
  } else if constexpr (std::same_as<T, Timestamp>) {
    write_time(value, out);
  } else if constexpr (is_optional<T>) {
    value ? write(*value, out) : void(out += "null");
  } else if constexpr (Map<T>) {
    out += '{';
    for (const auto& [name, item] : value) write_field(name, item, out);
    close('}', out);
  } else {
    static_assert(Sequence<T>, "weir: give this type a static fields(); see weir/fields.hpp");
    out += '[';
    for (const typename T::value_type& item : value) {
      write(item, out);
      out += ',';
    }
    close(']', out);
  }
}

template <class T>
void read(JsonView json, T& value, const JsonOptions& options);

template <class T>
void read_member(JsonView object, std::string_view name, T& value, const JsonOptions& options) {
  if (const auto json = object.find(name)) {
    try {
      read(*json, value, options);
    } catch (const SerdeError& error) {
      throw_in_field(name, error.what());
    }
  } else if constexpr (is_optional<T>) {
    value.reset();
  } else {
    throw_in_field(name, "it is missing");
  }
}

template <class T, class Wide>
T narrow(Wide number) {
  const auto narrowed = static_cast<T>(number);
  if constexpr (std::floating_point<T>) {
    if (std::isinf(narrowed)) throw_out_of_range();
  } else if (narrowed != number) {
    throw_out_of_range();
  }
  return narrowed;
}

template <class T>
void read(JsonView json, T& value, const JsonOptions& options) {
  if constexpr (HasFields<T>) {
    std::apply(
        [&](auto... field) { (read_member(json, field.name, value.*field.member, options), ...); },
        T::fields());
  } else if constexpr (std::same_as<T, std::string>) {
    json.read_string(value);
  } else if constexpr (std::same_as<T, bool>) {
    value = json.as_bool();
  } else if constexpr (std::signed_integral<T>) {
    value = narrow<T>(json.as_int64());
  } else if constexpr (std::unsigned_integral<T>) {
    value = narrow<T>(json.as_uint64());
  } else if constexpr (std::floating_point<T>) {
    value = narrow<T>(json.as_double());
  } else if constexpr (std::same_as<T, Timestamp>) {
    value = json.as_time(options);
  } else if constexpr (is_optional<T>) {
    json.is_null() ? value.reset() : read(json, value ? *value : value.emplace(), options);
  } else if constexpr (Map<T>) {
    value.clear();
    json.for_each_field([&](std::string_view name, JsonView item) {
      read(item, value[std::string{name}], options);
    });
  } else {
    value.clear();
    json.for_each_element([&](JsonView element) {
      typename T::value_type item{};
      read(element, item, options);
      value.insert(value.end(), std::move(item));
    });
  }
}

template <class T>
struct JsonSerde {
  using Value = T;
  static void encode(const T& value, std::string& out) { write(value, out); }
  void decode(std::string_view bytes, T& value) const {
    read(JsonView::parse(bytes), value, options);
  }

  JsonOptions options;
};

}  // namespace detail::json

namespace serde {

/// JSON for a struct with `fields()`, and for strings, numbers, bool, Timestamp, optionals,
/// sequences, sets and maps by string, nested freely. Unknown fields are ignored. A missing field
/// is an error unless it is optional; an empty optional field is left out. A Timestamp is written
/// as ISO 8601 in UTC.
template <class T>
constexpr auto json(JsonOptions options = {}) {
  return detail::json::JsonSerde<T>{options};
}

}  // namespace serde
}  // namespace weir

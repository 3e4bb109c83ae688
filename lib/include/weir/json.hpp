#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "weir/decimal.hpp"
#include "weir/detail/compact_form.hpp"
#include "weir/detail/json_mapping.hpp"
#include "weir/detail/json_structure.hpp"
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

  /// Never throws.
  [[nodiscard]] bool is_null() const;
  /// Never throws.
  [[nodiscard]] bool is_string() const;
  /// Never throws.
  [[nodiscard]] bool is_array() const;
  /// Of `true` or `false`, also in quotes, or of an integer, where 0 is false.
  [[nodiscard]] bool as_bool() const;
  /// Of a whole number that fits, which may be written as 3.0, or in quotes.
  [[nodiscard]] std::int64_t as_int64() const;
  /// As `as_int64`.
  [[nodiscard]] std::uint64_t as_uint64() const;
  /// Of any number, also in quotes, or of "NaN", "Infinity" or "-Infinity".
  [[nodiscard]] double as_double() const;
  /// A string, or a number or boolean as it is written.
  void read_string(std::string& out) const;
  /// ISO 8601, epoch milliseconds, or the arrays and objects of Jackson and Gson.
  [[nodiscard]] Timestamp as_time(const JsonOptions& options = {}) const;

  /// An object's last field of that name.
  [[nodiscard]] std::optional<JsonView> find(std::string_view field) const;
  /// Of an array, in order.
  void for_each_element(const std::function<void(JsonView)>& visit) const;
  /// Of an object, in order. A name lasts for the call.
  void for_each_field(const std::function<void(std::string_view, JsonView)>& visit) const;

 private:
  friend struct detail::Access;
  explicit JsonView(const detail::json::Token& token) : inner_{&token} {}

  const detail::json::Token* inner_;
};

namespace serde {

/// JSON for a struct with `fields()` or a Mapping, and for strings, numbers, bool, times,
/// durations, Decimal, Uuid, bytes, optionals, variants, sequences, sets and maps by string, nested
/// freely. Unknown fields are ignored. A missing field is an error unless it is optional or
/// `defaulted`; an empty optional field is left out. A time is written as ISO 8601 in UTC.
template <class T>
constexpr auto json(JsonOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/json_impl.hpp"

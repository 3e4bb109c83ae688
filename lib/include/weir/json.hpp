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

/// The options of `serde::json`. Write this with designated initializers: it may grow at the end.
struct JsonOptions {
  /// The offset from UTC of dates that state none.
  Duration utc_offset{0};
};

/// A part of a parsed document, for serdes whose fields are known only at run time. It lasts until
/// the thread parses another. Every function but the `is_` tests throws SerdeError if the JSON is
/// not of the kind that it reads.
class JsonView {
 public:
  /// Parses and checks all of `text`, which may nest 128 deep, and returns its root.
  static JsonView parse(std::string_view text);

  /// Whether this is `null`.
  [[nodiscard]] bool is_null() const;
  /// Whether this is a string.
  [[nodiscard]] bool is_string() const;
  /// Whether this is an array.
  [[nodiscard]] bool is_array() const;
  /// Reads `true` or `false`, also in quotes, or an integer, where 0 is false.
  [[nodiscard]] bool as_bool() const;
  /// Reads a whole number that fits, which may be written as 3.0, or in quotes.
  [[nodiscard]] std::int64_t as_int64() const;
  /// Reads a whole number that is not negative, in any form that `as_int64` takes.
  [[nodiscard]] std::uint64_t as_uint64() const;
  /// Reads any number, also in quotes, or "NaN", "Infinity" or "-Infinity".
  [[nodiscard]] double as_double() const;
  /// Reads a string into `out`, or else a number or a boolean as it is written.
  void read_string(std::string& out) const;
  /// Reads a time in any form that `serde::json` takes.
  [[nodiscard]] Timestamp as_time(const JsonOptions& options = {}) const;

  /// Returns an object's last field of that name, if it has one.
  [[nodiscard]] std::optional<JsonView> find(std::string_view field) const;
  /// Calls `visit` for each element of an array, in order.
  void for_each_element(const std::function<void(JsonView)>& visit) const;
  /// Calls `visit` for each field of an object, in order. A name lasts for that call.
  void for_each_field(const std::function<void(std::string_view, JsonView)>& visit) const;

 private:
  friend struct detail::Access;
  explicit JsonView(const detail::json::Token& token) : inner_{&token} {}

  const detail::json::Token* inner_;
};

namespace serde {

/// Returns a JSON serde. `T` is a struct with `fields()` or a Mapping, or a string, number, bool,
/// time, duration, Decimal, Uuid, byte vector, optional, variant, sequence, set or map by string.
/// These may nest 128 deep. In a key, use no unordered containers, since keys compare by bytes.
///
/// Unknown fields are ignored, and of a doubled one the last counts. A missing field is an error
/// unless it is optional or `defaulted`. An empty optional field is not written. A variant reads
/// the alternative that fits, so give each of its structs a `constant`.
///
/// As in Jackson, a number or a boolean may come in quotes, a string member takes either, and an
/// integer other than 0 is true. NaN and the infinities are strings, bytes are base64, and a
/// Decimal is a number with all its digits.
///
/// A time is written as ISO 8601 in UTC. It is read from ISO 8601 with `T` or a space, from
/// `2001/01/31 00:47 GMT+08:00`, from epoch milliseconds, and from the arrays and objects that
/// Jackson and Gson make of `java.time`. What could be misread is refused, such as `03/04/2018` or
/// a number that looks like epoch seconds; state the form with `since_epoch` or `date_format`. A
/// duration is a number in its own unit, and also reads `10:00:00` and `PT10H`.
template <class T>
constexpr auto json(JsonOptions options = {});

}  // namespace serde
}  // namespace weir

#include "weir/detail/json_impl.hpp"

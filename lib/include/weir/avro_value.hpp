#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weir/decimal.hpp"
#include "weir/serde.hpp"

namespace weir::detail::avro {

/// What a number or bytes stand for, under a logical type that a Value has no type for.
enum class Meaning : std::uint8_t { none, instant, span, big_decimal, calendar_duration };

/// What a schema and a user's type must know of each other, beyond the datum.
struct Hints {
  /// For a number that stands for a time: that time in its member's unit. If it is empty,
  /// the unit is the number's own.
  std::optional<std::int64_t> count = {};
  std::chrono::nanoseconds unit{0};
  /// Of the variant that chose the branch, if it has none for null.
  std::uint32_t alternatives = 0;
  /// Of the union that was read, if its null comes before the branch.
  std::uint32_t branches = 0;
  Meaning meaning = Meaning::none;
};

}  // namespace weir::detail::avro

namespace weir::avro {

/// Avro's `bytes` and `fixed`.
using Bytes = std::vector<std::byte>;
/// The logical type `timestamp-micros`.
using MicroTime = std::chrono::sys_time<std::chrono::microseconds>;

/// Any Avro datum. Int and long are `int64_t`, float and double `double`, an enum its symbol, and a
/// fixed `Bytes`. A logical type that is not listed here is the type beneath it.
struct Value {
  /// An array's items.
  using Array = std::vector<Value>;
  /// A record's fields, or a map's entries.
  using Fields = std::vector<std::pair<std::string, Value>>;

  /// Null if there is no such field.
  [[nodiscard]] const Value* find(std::string_view field) const;

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, Bytes, Timestamp, MicroTime,
               std::chrono::sys_days, Decimal, Uuid, Array, Fields>
      data;  ///< What it holds.
  /// In a union, which branch. If it is empty, the first that fits is written.
  std::optional<std::size_t> branch = {};
  /// Weir's own. Leave it as it is.
  detail::avro::Hints hints = {};
};

// Clang must make a Value before it makes a pair of `Fields`, or each would wait for the other.
static_assert(requires { Value{}; });

}  // namespace weir::avro

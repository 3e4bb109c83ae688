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
#include "weir/detail/avro_hints.hpp"
#include "weir/serde.hpp"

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

  /// Returns the value of a record's field or a map's entry, or null if there is none.
  [[nodiscard]] const Value* find(std::string_view field) const;

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, Bytes, Timestamp, MicroTime,
               std::chrono::sys_days, Decimal, Uuid, Array, Fields>
      data;  ///< What it holds.
  /// Which branch of a union the datum is in. If this is empty, the first that fits is written.
  std::optional<std::size_t> branch = {};
  /// For Weir's own use. Leave it as it is.
  detail::avro::Hints hints = {};
};

// Clang must make a Value before it makes a pair of `Fields`, or each would wait for the other.
static_assert(requires { Value{}; });

}  // namespace weir::avro

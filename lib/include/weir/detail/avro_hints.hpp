#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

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

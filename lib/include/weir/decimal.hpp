#pragma once

#include <cstdint>
#include <string>

namespace weir {

/// An exact decimal number of up to 1,000 digits, as JSON, Avro and databases carry it. To compute,
/// take its `units`. In an SqlRow, give its `text`.
struct Decimal {
  /// Makes a decimal of a count of units: 1250 units of scale 2 are "12.50". Throws UsageError
  /// unless the scale is 0 to 1,000.
  [[nodiscard]] static Decimal from_units(std::int64_t units, int scale);
  /// Returns the number as a count of units: "12.5" is 1250 units of scale 2. Throws SerdeError if
  /// that would lose a digit or overflow.
  [[nodiscard]] std::int64_t units(int scale) const;

  /// The digits, such as "-12.50". Avro gives as many places as the schema's scale.
  std::string text;
  /// Compares the texts, so "1.5" is not "1.50", as in Java.
  friend bool operator==(const Decimal&, const Decimal&) = default;
};

}  // namespace weir

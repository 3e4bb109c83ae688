#pragma once

#include <cstdint>
#include <optional>
#include <string>

// The rows of a pack share its offset. Whatever names a record by one number, such as an Origin,
// a stored call or a SQL sink, gets one that has both the offset and the row's index.

namespace weir::detail {

inline constexpr std::int32_t most_rows_a_pack = 1000;
/// Above any offset, so the numbers rise where packs follow an earlier release's plain records.
inline constexpr std::int64_t first_row_number = 1'000'000'000'000'000;

constexpr std::int64_t row_number(std::int64_t offset, std::int32_t index) {
  return first_row_number + (offset * most_rows_a_pack) + index;
}

/// What an offset or a row number stands for.
struct RowPlace {
  explicit RowPlace(std::int64_t number) : offset{number} {
    if (number < first_row_number) return;
    offset = (number - first_row_number) / most_rows_a_pack;
    index = static_cast<std::int32_t>(number % most_rows_a_pack);
  }
  [[nodiscard]] std::string text() const {
    return std::to_string(offset) + (index ? " row " + std::to_string(*index) : "");
  }

  std::int64_t offset;
  std::optional<std::int32_t> index;
};

}  // namespace weir::detail

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::detail::csv {

struct Cell {
  std::string text;
  /// Empty, and not even in quotes.
  bool is_missing = true;
};

/// The cells of one row, without the blanks around those that are not in quotes. Throws SerdeError.
std::vector<Cell> split(std::string_view row, char separator);
/// In quotes where it needs them.
void append(const Cell& cell, char separator, std::string& out);

}  // namespace weir::detail::csv

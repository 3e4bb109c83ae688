#pragma once

#include <optional>
#include <string>
#include <vector>

#include "serde/csv_cells.hpp"
#include "weir/detail/structure.hpp"

namespace weir::detail {

/// Turns the rows of a CSV file, as a spreadsheet has saved it, into the readable form of a CSV
/// serde. The header gives the separator and the order of the columns.
class CsvSheet {
 public:
  /// Empty unless the serde is one for CSV.
  static std::optional<CsvSheet> of(const Structure& serde);

  /// Empty for a title, a header or an empty row. Throws SerdeError for a fault of that row, and
  /// another Error for one of the file.
  std::optional<std::string> convert(std::string_view row);
  /// Throws Error if rows were passed over, and no header came after them.
  void check_end() const;
  /// Without one, rows are in the readable form already, and may have keys.
  [[nodiscard]] bool has_header() const { return !places_.empty(); }

 private:
  explicit CsvSheet(std::vector<Structure> columns) : columns_{std::move(columns)} {}

  bool take_header(const std::vector<csv::Cell>& cells);
  void look_for_header(std::string_view row);
  [[nodiscard]] std::string reorder(std::vector<csv::Cell> cells) const;
  [[noreturn]] void refuse_header() const;

  std::vector<Structure> columns_;
  char separator_ = ',';
  /// Of each column among the cells, if it is there.
  std::vector<std::optional<std::size_t>> places_;
  std::size_t width_ = 0;
  int titles_ = 0;
  bool is_bare_ = false;
};

}  // namespace weir::detail

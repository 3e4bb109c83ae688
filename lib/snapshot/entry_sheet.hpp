#pragma once

#include <deque>

#include "base/input_file.hpp"
#include "snapshot/entry_lines.hpp"

namespace weir::detail {

/// The rows of a file for `--import`, as an export, a database or a spreadsheet has saved it. A
/// header may give another separator and another order of the columns.
class EntrySheet {
 public:
  /// Throws Error.
  explicit EntrySheet(const std::string& path);

  /// Empty at the end. Throws Error, which does not name the line.
  std::optional<Cells> next();
  /// The file and the line of the last row.
  [[nodiscard]] std::string place() const { return file_.place(line_number_); }
  /// Whether the last row is one cell, but would be several under another separator.
  [[nodiscard]] bool may_have_other_separator() const { return may_have_other_separator_; }
  /// Whether the last row is the first, and no header was recognized before it.
  [[nodiscard]] bool may_be_header() const { return rows_ == 1 && places_.empty(); }

 private:
  std::optional<std::string_view> next_line();
  void look_for_header();
  bool take_header(std::string_view line, char separator);

  InputFile file_;
  /// The first lines, with their numbers.
  std::deque<std::pair<std::int64_t, std::string>> ahead_;
  bool has_begun_ = false;
  std::int64_t line_number_ = 0;
  std::int64_t rows_ = 0;
  char separator_ = '\t';
  /// Under a header, where each of the first columns belongs.
  std::vector<std::size_t> places_;
  bool may_have_other_separator_ = false;
};

}  // namespace weir::detail

#include "serde/csv_cells.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail::csv {
namespace {

struct Rows {
  std::vector<Cell> cells;
  int count = 0;
};

void add_cell(void* text, std::size_t size, void* rows) {
  static_cast<Rows*>(rows)->cells.push_back(
      text != nullptr ? Cell{{static_cast<const char*>(text), size}, false} : Cell{});
}

void end_row(int /*last*/, void* rows) { ++static_cast<Rows*>(rows)->count; }

}  // namespace

std::vector<Cell> split(std::string_view row, char separator) {
  csv_parser parser{};
  csv_init(&parser, CSV_EMPTY_IS_NULL | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner{&parser, csv_free};
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  // It would grow its buffer by a few bytes at a time.
  csv_set_blk_size(&parser, row.size() + 1);
  Rows rows;
  if (csv_parse(&parser, row.data(), row.size(), add_cell, end_row, &rows) != row.size())
    throw std::bad_alloc{};
  parser.options |= CSV_STRICT;
  if (csv_fini(&parser, add_cell, end_row, &rows) != 0)
    throw SerdeError{concealed(row) + " lacks a closing quote"};
  if (rows.count > 1) throw SerdeError{concealed(row) + " is more than one row of CSV"};
  if (rows.cells.empty()) rows.cells.emplace_back();
  return std::move(rows.cells);
}

void append(const Cell& cell, char separator, std::string& out) {
  const std::string& text = cell.text;
  // A spreadsheet may take any of the usual separators for its own.
  const bool is_plain = !text.empty() && trim(text) == text &&
                        text.find(separator) == std::string::npos &&
                        text.find_first_of("\",;|\t\r\n") == std::string::npos;
  if (is_plain || cell.is_missing) {
    out += text;
    return;
  }
  const std::size_t start = out.size();
  out.resize(start + csv_write(nullptr, 0, text.data(), text.size()));
  csv_write(&out[start], out.size() - start, text.data(), text.size());
}

}  // namespace weir::detail::csv

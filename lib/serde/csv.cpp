#include "weir/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "serde/csv_cells.hpp"

namespace weir::detail::csv {
namespace {

bool holds_text(const Structure& column) {
  return column.type == "text" || column.type == "Base64";
}

/// Apostrophes that are there already are passed over, so that reading knows which one to take off.
bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' ");
  return first != std::string_view::npos &&
         std::string_view{"=+-@\t\r\n"}.find(text[first]) != std::string_view::npos;
}

}  // namespace

Structure columns_of(const Structure& object) {
  for (const Structure& column : object.parts) {
    if (column.type == "object" || column.type == "array" || column.type == "map" ||
        column.type == Structure::unknown)
      throw UsageError{
          fmt::format("the member {} does not fit one cell of CSV", in_quotes(column.name))};
  }
  return object;
}

std::string row_as_json(std::string_view row, const Structure& columns, char separator) {
  if (!is_utf8(row)) throw SerdeError{concealed(row) + " is not UTF-8"};
  const std::vector<Cell> cells = split(row, separator);
  if (cells.size() != columns.parts.size()) {
    throw SerdeError{
        fmt::format("the row has {} cells for {} columns", cells.size(), columns.parts.size())};
  }
  std::string object = "{";
  for (std::size_t place = 0; const Structure& column : columns.parts) {
    const Cell& cell = cells[place++];
    std::string_view text = cell.text;
    if (holds_text(column) ? cell.is_missing && !column.is_required : text.empty()) {
      if (!column.is_required) json::write_field(column.name, std::monostate{}, object);
      continue;
    }
    if (text.starts_with('\'') && looks_like_formula(text)) text.remove_prefix(1);
    json::write_name(column.name, object);
    const bool is_digit = text == "0" || text == "1";
    column.type == "boolean" && is_digit ? void(object += text) : json::write_string(text, object);
    object += ',';
  }
  json::close('}', object);
  return object;
}

void write_row(std::string_view json, const Structure& columns, char separator, std::string& out) {
  const json::Document document{json};
  for (const Structure& column : columns.parts) {
    if (&column != columns.parts.data()) out += separator;
    const json::Token* value = json::find(document.root(), column.name);
    if (value == nullptr || value->kind == json::Kind::null) continue;
    Cell cell{{}, false};
    json::read_string(*value, cell.text);
    if (holds_text(column) && looks_like_formula(cell.text)) cell.text.insert(0, 1, '\'');
    append(cell, separator, out);
  }
}

}  // namespace weir::detail::csv

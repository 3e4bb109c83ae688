#include "cli/csv_sheet.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "weir/csv.hpp"

namespace weir::detail {
namespace {

/// "Unit Price" is the column unit_price.
std::string name_in(std::string_view cell) {
  std::string name = absl::AsciiStrToLower(std::string{cell});
  std::erase_if(name, [](char c) { return c == '_' || c == '-' || absl::ascii_isspace(c); });
  return name;
}

bool has_text(const csv::Cell& cell) { return !trim(cell.text).empty(); }

/// None where the quotes do not fit that separator.
std::vector<csv::Cell> cells_under(char separator, std::string_view row) try {
  return csv::split(row, separator);
} catch (const SerdeError&) {
  return {};
}

/// Spreadsheets separate by semicolons where a comma is the decimal mark.
void use_decimal_point(std::string& number, std::string_view column) {
  const std::size_t mark = number.find_first_of(".,");
  if (mark == std::string::npos) return;
  if (number[mark] == ',') {
    number[mark] = '.';
  } else if (const std::size_t first = number.find_first_not_of("+-");
             number.size() == mark + 4 && mark > first && mark - first <= 3 &&
             number[first] != '0') {
    throw_in_field(column, concealed(number) +
                               " is ambiguous among semicolons, where a point may mark thousands");
  }
}

}  // namespace

std::optional<CsvSheet> CsvSheet::of(const Structure& serde) {
  if (serde.type == csv::structure_type) return CsvSheet{serde.parts.back().parts};
  const bool is_wrapper = serde.parts.size() == 1 && serde.parts.front().name.empty();
  return is_wrapper ? of(serde.parts.front()) : std::nullopt;
}

std::optional<std::string> CsvSheet::convert(std::string_view row) {
  if (row.find_first_not_of(",;|\t \"") == std::string_view::npos) return std::nullopt;
  if (has_header()) return reorder(csv::split(row, separator_));
  if (!is_bare_) look_for_header(row);
  return is_bare_ ? std::optional{std::string{row}} : std::nullopt;
}

void CsvSheet::look_for_header(std::string_view row) {
  for (const char separator : {',', ';', '\t', '|'}) {
    separator_ = separator;
    if (take_header(cells_under(separator, row))) return;
  }
  // A spreadsheet fills a title's row with empty cells.
  const std::vector<csv::Cell> cells = cells_under(',', row);
  const auto names_a_column = [&](const csv::Cell& cell) {
    return std::ranges::any_of(columns_, [&](const Structure& column) {
      return name_in(column.name) == name_in(cell.text);
    });
  };
  is_bare_ = titles_ == 0 && cells.size() == columns_.size() &&
             std::ranges::none_of(cells, names_a_column) &&
             (cells.size() == 1 || std::ranges::count_if(cells, has_text) > 1);
  constexpr int most_titles = 20;
  titles_ += is_bare_ ? 0 : 1;
  if (titles_ > most_titles) refuse_header();
}

bool CsvSheet::take_header(const std::vector<csv::Cell>& cells) {
  std::vector<std::string> names;
  names.reserve(cells.size());
  for (const csv::Cell& cell : cells) names.push_back(name_in(cell.text));
  std::vector<std::optional<std::size_t>> places;
  for (const Structure& column : columns_) {
    const auto found = std::ranges::find(names, name_in(column.name));
    if (found == names.end() && column.is_required) return false;
    places.emplace_back();
    if (found == names.end()) continue;
    if (std::ranges::count(names, *found) > 1)
      throw Error{fmt::format("the header has the column {} twice", in_quotes(column.name))};
    places.back() = static_cast<std::size_t>(found - names.begin());
  }
  if (std::ranges::none_of(places, &std::optional<std::size_t>::has_value)) return false;
  places_ = std::move(places);
  width_ = cells.size();
  return true;
}

std::string CsvSheet::reorder(std::vector<csv::Cell> cells) const {
  while (cells.size() > width_ && !has_text(cells.back())) cells.pop_back();
  if (cells.size() > width_) {
    throw SerdeError{
        fmt::format("the row has {} cells, and the header only {}", cells.size(), width_)};
  }
  cells.resize(width_);
  std::string row;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    if (index > 0) row += ',';
    const auto& place = places_[index];
    if (!place) continue;
    csv::Cell cell = cells[*place];
    const Structure& column = columns_[index];
    if (separator_ == ';' && (column.type == "number" || column.type == "integer"))
      use_decimal_point(cell.text, column.name);
    csv::append(cell, ',', row);
  }
  return row;
}

void CsvSheet::check_end() const {
  if (titles_ > 0 && !has_header()) refuse_header();
}

void CsvSheet::refuse_header() const {
  std::vector<std::string> needed;
  for (const Structure& column : columns_) {
    if (column.is_required) needed.push_back(in_quotes(column.name));
  }
  throw Error{fmt::format(
      "no header names the columns {}, and the first row is not {} cells between commas",
      fmt::join(needed, ", "), columns_.size())};
}

}  // namespace weir::detail

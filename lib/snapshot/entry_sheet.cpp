#include "snapshot/entry_sheet.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "serde/csv_cells.hpp"
#include "state/value_parts.hpp"

namespace weir::detail {
namespace {

/// Each byte of a value may take four.
constexpr std::size_t longest_entry_line = 5 * largest_value;

constexpr std::size_t after_time = 3;

Cells cells_in(std::string_view line, char separator) {
  Cells cells;
  const auto add_all = [&](std::string_view text) {
    for (csv::Cell& cell : csv::split(text, separator))
      cells.push_back(cell.is_missing ? std::nullopt : std::optional{std::move(cell.text)});
  };
  if (separator != '\t') {
    add_all(line);
    // CSV has no escapes, so a name such as CORP\tom must stay as it is.
    for (auto& cell : cells) {
      if (cell) cell = cell_for_literal(*cell);
    }
    return cells;
  }
  // Between tabs, quotes count only around a whole cell, so that JSON can stand as it is.
  for (const auto part : absl::StrSplit(absl::string_view{line.data(), line.size()}, '\t')) {
    const std::string_view text = trim({part.data(), part.size()});
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) {
      add_all(text);
    } else if (text.starts_with('"') && std::ranges::count(text, '"') % 2 != 0) {
      throw SerdeError{
          R"(a cell lacks its closing quote. Write a tab in it as \t, and a line break as \n)"};
    } else {
      cells.push_back(text.empty() ? std::nullopt : std::optional<std::string>{text});
    }
  }
  return cells;
}

std::ptrdiff_t filled_in(const Cells& cells) {
  return std::ranges::count_if(cells, [](const auto& cell) { return cell && !cell->empty(); });
}

}  // namespace

EntrySheet::EntrySheet(const std::string& path)
    : file_{path, {longest_entry_line, RecordSplitter::Form::lines}} {}

std::optional<std::string_view> EntrySheet::next_line() try {
  while (!file_.has_ended()) {
    const auto line = file_.next(std::chrono::seconds{1});
    line_number_ = file_.line_number();
    if (line && !trim(*line).empty()) return line;
  }
  return std::nullopt;
} catch (const LongLine&) {
  line_number_ = file_.line_number();
  throw Error{"it is longer than any entry, whose value has at most 64 MiB"};
}

bool EntrySheet::take_header(std::string_view line, char separator) try {
  constexpr std::array<std::string_view, 4> names{"key", "value", "time", "timestamp"};
  constexpr std::size_t longest_header = 200;
  if (line.size() > longest_header) return false;
  Cells cells = cells_in(line, separator);
  while (!cells.empty() && cells.back().value_or("").empty()) cells.pop_back();
  std::vector<std::size_t> places;
  std::optional<std::string> stranger;
  for (const auto& cell : cells) {
    const std::string text = absl::AsciiStrToLower(cell.value_or(""));
    // An entry's time.
    if (!text.empty() && absl::ascii_isdigit(static_cast<unsigned char>(text.front())))
      return false;
    const auto* name = std::ranges::find(names, text);
    const auto place = std::min<std::size_t>(static_cast<std::size_t>(name - names.begin()), 2);
    if (!text.empty() && (name == names.end() || std::ranges::count(places, place) > 0))
      stranger = cell;
    places.push_back(name == names.end() ? after_time : place);
  }
  if (std::ranges::count(places, 0U) == 0 || std::ranges::count(places, 1U) == 0) return false;
  if (stranger)
    throw Error{"the header has the column " + in_quotes(*stranger) +
                ", but may have only key, value and time, once each"};
  places_ = std::move(places);
  separator_ = separator;
  return true;
} catch (const SerdeError&) {
  // Its quotes fit another separator.
  return false;
}

void EntrySheet::look_for_header() {
  constexpr std::size_t most_titles = 10;
  while (ahead_.size() <= most_titles) {
    const auto line = next_line();
    if (!line) return;
    if (std::ranges::any_of(std::string_view{"\t,;|"},
                            [&](char separator) { return take_header(*line, separator); }))
      return ahead_.clear();
    ahead_.emplace_back(line_number_, *line);
    // That is an entry, and no title.
    if (filled_in(cells_in(*line, '\t')) > 1) return;
  }
}

std::optional<Cells> EntrySheet::next() {
  if (!std::exchange(has_begun_, true)) look_for_header();
  for (std::string earlier;;) {
    if (!ahead_.empty()) std::tie(line_number_, earlier) = std::move(ahead_.front());
    const auto line = ahead_.empty() ? next_line() : earlier;
    if (!ahead_.empty()) ahead_.pop_front();
    if (!line) return std::nullopt;
    Cells cells = cells_in(*line, separator_);
    if (filled_in(cells) == 0) continue;
    ++rows_;
    may_have_other_separator_ =
        cells.size() == 1 && trim(*line).find_first_of(",;| ") != std::string_view::npos;
    if (places_.empty()) return cells;
    Cells ordered(after_time);
    for (std::size_t index = 0; index < cells.size(); ++index) {
      index < places_.size() && places_[index] < after_time
          ? void(ordered[places_[index]] = std::move(cells[index]))
          : ordered.push_back(std::move(cells[index]));
    }
    return ordered;
  }
}

}  // namespace weir::detail

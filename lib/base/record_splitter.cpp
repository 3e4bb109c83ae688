#include "base/record_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t not_yet = std::string::npos;
constexpr std::string_view json_blanks = " \t\r\n";

}  // namespace

void RecordSplitter::add(std::string_view bytes) {
  is_exhausted_ = bytes.empty();
  text_.erase(0, std::exchange(start_, 0));
  decoder_.decode(bytes, is_exhausted_, text_);
}

std::optional<std::string_view> RecordSplitter::next() {
  if (form_ == Form::unknown && !choose_form()) return take(not_yet);
  if (form_ == Form::json) {
    skip_between_json();
    return take(json_end());
  }
  if (is_in_long_line_) skip_long_line();
  const std::size_t end = form_ == Form::csv ? csv_end() : line_end(start_ + searched_);
  // A carriage return at the very end is looked at again.
  const bool awaits_more = end == not_yet && !is_exhausted_ && text_.size() - start_ <= longest_;
  searched_ = awaits_more ? std::max<std::size_t>(text_.size() - start_, 1) - 1 : 0;
  auto line = take(end);
  if (!line) return line;
  if (end != not_yet) ++start_;
  ++next_line_;
  if (line->ends_with('\r')) line->remove_suffix(1);
  return line;
}

void RecordSplitter::skip_long_line() {
  const std::size_t end = line_end(start_);
  is_in_long_line_ = end == not_yet;
  start_ = is_in_long_line_ ? text_.size() : end + 1;
}

bool RecordSplitter::choose_form() {
  const std::size_t first = text_.find_first_not_of(json_blanks);
  if (first != not_yet && text_[first] != '{') {
    form_ = text_[first] == '[' ? Form::json : Form::lines;
    return true;
  }
  const std::size_t end = first == not_yet ? not_yet : line_end(first);
  if (end == not_yet && !is_exhausted_) return false;
  const std::string_view line = trim(std::string_view{text_}.substr(0, end));
  form_ =
      line.ends_with('{') || line.ends_with(',') || line.ends_with('[') ? Form::json : Form::lines;
  return true;
}

std::size_t RecordSplitter::line_end(std::size_t from) {
  if (!line_break_) {
    const std::size_t end = text_.find_first_of("\r\n", from);
    if (end == not_yet || (text_[end] == '\r' && end + 1 == text_.size())) return not_yet;
    line_break_ = text_[end] == '\r' && text_[end + 1] != '\n' ? '\r' : '\n';
  }
  return text_.find(*line_break_, from);
}

/// A quote opens only at a cell's start, so that 5" is no quotation.
std::size_t RecordSplitter::csv_end() {
  bool is_quoted = false;
  bool may_open = true;
  for (std::size_t at = start_; at < text_.size(); ++at) {
    const char c = text_[at];
    if (!is_quoted && (c == '\n' || c == '\r')) return line_end(at);
    if (c == '"' && (is_quoted || may_open)) {
      is_quoted = !is_quoted;
      // Two in a row stand for one.
      may_open = true;
    } else if (c != ' ') {
      may_open = std::string_view{",;|\t"}.find(c) != not_yet;
    }
  }
  return not_yet;
}

void RecordSplitter::skip_between_json() {
  for (; start_ < text_.size(); ++start_) {
    const char c = text_[start_];
    if (c == (is_in_array_ ? ']' : '[')) {
      is_in_array_ = !is_in_array_;
    } else if (c != ',' && json_blanks.find(c) == not_yet) {
      return;
    }
    if (c == '\n') ++next_line_;
  }
  line_number_ = next_line_;
  if (is_exhausted_ && is_in_array_) throw Error{"the file ends before its JSON array does"};
}

/// Whether it is valid JSON is for the serde to say.
std::size_t RecordSplitter::json_end() const {
  std::int64_t depth = 0;
  bool is_in_string = false;
  for (std::size_t at = start_; at < text_.size(); ++at) {
    const char c = text_[at];
    if (is_in_string && c == '\\') {
      ++at;
    } else if (is_in_string || c == '"') {
      is_in_string = is_in_string != (c == '"');
    } else if (depth == 0 && at > start_ && (c == ',' || c == ']' || c == '\n')) {
      return at;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth <= 0) {
      return at + 1;
    }
  }
  return not_yet;
}

std::optional<std::string_view> RecordSplitter::take(std::size_t end) {
  const std::string_view record =
      std::string_view{text_}.substr(start_, end == not_yet ? end : end - start_);
  if (record.size() > longest_) {
    line_number_ = next_line_;
    const auto problem =
        fmt::format("it is longer than the limit of {} bytes (message.max.bytes)", longest_);
    // Where such a record ends is not known without all of it.
    if (form_ == Form::json || (form_ == Form::csv && record.find('\n') != not_yet))
      throw Error{problem};
    if (form_ == Form::unknown) form_ = Form::lines;
    is_in_long_line_ = true;
    ++next_line_;
    throw LongLine{problem};
  }
  if (end == not_yet && (!is_exhausted_ || record.empty())) return std::nullopt;
  line_number_ = next_line_;
  if (form_ != Form::lines) next_line_ += std::ranges::count(record, '\n');
  start_ += record.size();
  return record;
}

}  // namespace weir::detail

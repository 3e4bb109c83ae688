#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text_decoder.hpp"
#include "weir/errors.hpp"

namespace weir::detail {

/// The lines after it can still be read.
struct LongLine : SerdeError {
  using SerdeError::SerdeError;
};

/// Cuts a file's bytes into records as they arrive: lines, or else JSON objects that are spread
/// over several lines or stand in an array. The start of the file decides which.
class RecordSplitter {
 public:
  /// In CSV, a line goes on while a cell's quotes are open.
  enum class Form { unknown, lines, json, csv };

  RecordSplitter(std::size_t longest_record, Form form) : longest_{longest_record}, form_{form} {}

  /// These throw Error. Adding nothing ends the file.
  void add(std::string_view bytes);
  /// It lasts until the next call. Empty if none is complete yet.
  std::optional<std::string_view> next();

  [[nodiscard]] bool is_exhausted() const { return is_exhausted_; }
  [[nodiscard]] bool has_ended() const {
    return is_exhausted_ && start_ == text_.size() && !is_in_array_;
  }
  [[nodiscard]] bool gives_lines() const { return form_ != Form::json; }
  /// Where the last record starts, or the one that is at fault.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }

 private:
  bool choose_form();
  [[nodiscard]] std::size_t line_end(std::size_t from);
  [[nodiscard]] std::size_t csv_end();
  [[nodiscard]] std::size_t json_end() const;
  void skip_between_json();
  void skip_long_line();
  std::optional<std::string_view> take(std::size_t end);

  std::size_t longest_;
  Form form_;
  /// A carriage return, in a file whose first line ends with only that.
  std::optional<char> line_break_;
  TextDecoder decoder_;
  std::string text_;
  std::size_t start_ = 0;
  /// So many bytes from there on have no line end, which keeps a long line from costing its square.
  std::size_t searched_ = 0;
  std::int64_t next_line_ = 1;
  std::int64_t line_number_ = 0;
  bool is_in_array_ = false;
  bool is_in_long_line_ = false;
  bool is_exhausted_ = false;
};

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text_decoder.hpp"

namespace weir::detail {

/// Cuts a file's bytes into records as they arrive: lines, or else JSON objects that are spread
/// over several lines or stand in an array. The start of the file decides which.
class RecordSplitter {
 public:
  /// Without `may_be_json`, records are always lines.
  RecordSplitter(std::size_t longest_record, bool may_be_json)
      : longest_{longest_record}, form_{may_be_json ? Form::unknown : Form::lines} {}

  /// These throw Error. Adding nothing ends the file.
  void add(std::string_view bytes);
  /// It lasts until the next call. Empty if none is complete yet.
  std::optional<std::string_view> next();

  [[nodiscard]] bool is_exhausted() const { return is_exhausted_; }
  [[nodiscard]] bool has_ended() const {
    return is_exhausted_ && start_ == text_.size() && !is_in_array_;
  }
  [[nodiscard]] bool gives_lines() const { return form_ == Form::lines; }
  /// Where the last record starts, or the one that is at fault.
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }

 private:
  enum class Form { unknown, lines, json };

  bool choose_form();
  [[nodiscard]] std::size_t line_end(std::size_t from);
  [[nodiscard]] std::size_t json_end() const;
  void skip_between_json();
  std::optional<std::string_view> take(std::size_t end);

  std::size_t longest_;
  Form form_;
  /// A carriage return, in a file whose first line ends with only that.
  std::optional<char> line_break_;
  TextDecoder decoder_;
  std::string text_;
  std::size_t start_ = 0;
  std::int64_t next_line_ = 1;
  std::int64_t line_number_ = 0;
  bool is_in_array_ = false;
  bool is_exhausted_ = false;
};

}  // namespace weir::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text_decoder.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// The lines of a file or a pipe, as they arrive.
class LineReader {
 public:
  /// "-" is standard input. Throws UsageError if the file cannot be opened.
  LineReader(const std::string& path, std::size_t longest_line);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  /// The next line without its ending, which lasts until the next call. Empty at the end, or if
  /// none is complete in time. Throws Error.
  std::optional<std::string_view> next(Duration patience);

  [[nodiscard]] bool has_ended() const { return is_exhausted_ && start_ == text_.size(); }
  [[nodiscard]] std::int64_t line_number() const { return line_number_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool fill(Duration patience);

  std::string name_;
  std::size_t longest_line_;
  int file_ = 0;
  TextDecoder decoder_;
  std::string text_;
  std::size_t start_ = 0;
  std::int64_t line_number_ = 0;
  bool is_exhausted_ = false;
};

}  // namespace weir::detail

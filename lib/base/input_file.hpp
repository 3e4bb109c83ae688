#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/record_splitter.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// The records of a file or a pipe, as they arrive.
class InputFile {
 public:
  /// "-" is standard input. Throws UsageError if the file cannot be opened.
  InputFile(const std::string& path, RecordSplitter splitter);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// It lasts until the next call. Empty at the end, or if none is complete in time. Throws Error,
  /// and can go on after a LongLine.
  std::optional<std::string_view> next(Duration patience);

  [[nodiscard]] bool has_ended() const { return splitter_.has_ended(); }
  [[nodiscard]] bool gives_lines() const { return splitter_.gives_lines(); }
  [[nodiscard]] std::int64_t line_number() const { return splitter_.line_number(); }
  /// The file and that line.
  [[nodiscard]] std::string place(std::int64_t line) const;

 private:
  bool fill(Duration patience);

  std::string name_;
  RecordSplitter splitter_;
  int file_ = 0;
};

}  // namespace weir::detail

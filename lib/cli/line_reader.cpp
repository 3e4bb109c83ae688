#include "cli/line_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "weir/errors.hpp"

namespace weir::detail {

LineReader::LineReader(const std::string& path, std::size_t longest_line)
    : name_{path == "-" ? "standard input" : path}, longest_line_{longest_line} {
  if (path == "-") return;
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  file_ = is_folder ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file_ >= 0) return;
  throw UsageError{fmt::format("cannot read {}: {}", path,
                               std::generic_category().message(is_folder ? EISDIR : errno))};
}

LineReader::~LineReader() {
  if (file_ != STDIN_FILENO) close(file_);
}

std::optional<std::string_view> LineReader::next(Duration patience) {
  for (;;) {
    const std::size_t end = std::min(text_.size(), text_.find('\n', start_));
    if (end - start_ > longest_line_) {
      throw Error{
          fmt::format("{}, line {}: it is longer than the limit of {} bytes "
                      "(message.max.bytes)",
                      name_, line_number_ + 1, longest_line_)};
    }
    if (end < text_.size() || (is_exhausted_ && !has_ended())) {
      std::string_view line = std::string_view{text_}.substr(start_, end - start_);
      if (line.ends_with('\r')) line.remove_suffix(1);
      start_ = std::min(text_.size(), end + 1);
      ++line_number_;
      return line;
    }
    if (is_exhausted_ || !fill(patience)) return std::nullopt;
  }
}

bool LineReader::fill(Duration patience) {
  pollfd watched{file_, POLLIN, 0};
  if (poll(&watched, 1, static_cast<int>(patience.count())) <= 0) return false;
  std::string bytes(std::size_t{64} << 10U, '\0');
  const ssize_t count = read(file_, bytes.data(), bytes.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return false;
  try {
    if (count < 0) throw Error{std::generic_category().message(errno)};
    is_exhausted_ = count == 0;
    text_.erase(0, std::exchange(start_, 0));
    decoder_.decode({bytes.data(), static_cast<std::size_t>(count)}, is_exhausted_, text_);
  } catch (const Error& error) {
    throw Error{fmt::format("cannot read {} after line {}: {}", name_, line_number_, error.what())};
  }
  return true;
}

}  // namespace weir::detail

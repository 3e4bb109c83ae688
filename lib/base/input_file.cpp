#include "base/input_file.hpp"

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

InputFile::InputFile(const std::string& path, RecordSplitter splitter)
    : name_{path == "-" ? "standard input" : path}, splitter_{std::move(splitter)} {
  if (path == "-") return;
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  file_ = is_folder ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file_ >= 0) return;
  throw UsageError{fmt::format("cannot read {}: {}", path,
                               std::generic_category().message(is_folder ? EISDIR : errno))};
}

InputFile::~InputFile() {
  if (file_ != STDIN_FILENO) close(file_);
}

std::string InputFile::place(std::int64_t line) const {
  return fmt::format("{}, line {}", name_, std::max<std::int64_t>(line, 1));
}

std::optional<std::string_view> InputFile::next(Duration patience) try {
  for (;;) {
    if (const auto record = splitter_.next()) return record;
    if (splitter_.is_exhausted() || !fill(patience)) return std::nullopt;
  }
} catch (const LongLine&) {
  throw;
} catch (const Error& error) {
  throw Error{fmt::format("{}: {}", place(line_number()), error.what())};
}

bool InputFile::fill(Duration patience) {
  pollfd watched{file_, POLLIN, 0};
  if (poll(&watched, 1, static_cast<int>(patience.count())) <= 0) return false;
  std::string bytes(std::size_t{64} << 10U, '\0');
  const ssize_t count = read(file_, bytes.data(), bytes.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return false;
  if (count < 0) throw Error{std::generic_category().message(errno)};
  splitter_.add({bytes.data(), static_cast<std::size_t>(count)});
  return true;
}

}  // namespace weir::detail

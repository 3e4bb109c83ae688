#include "base/spill_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "weir/errors.hpp"

namespace weir::detail {

SpillFile::SpillFile(std::filesystem::path directory) : directory_{std::move(directory)} {
  std::string name = directory_ / "spill-XXXXXX";
  handle_ = mkostemp(name.data(), O_CLOEXEC);
  if (handle_ < 0) fail();
  unlink(name.c_str());
}

SpillFile::~SpillFile() { close(handle_); }

void SpillFile::push(std::string_view part) {
  std::size_t end = ends_.back();
  while (!part.empty()) {
    const ssize_t count = pwrite(handle_, part.data(), part.size(), static_cast<off_t>(end));
    if (count < 0) fail();
    part.remove_prefix(static_cast<std::size_t>(count));
    end += static_cast<std::size_t>(count);
  }
  ends_.push_back(end);
}

std::string SpillFile::read(std::size_t index) const {
  std::string part(ends_[index + 1] - ends_[index], '\0');
  if (pread(handle_, part.data(), part.size(), static_cast<off_t>(ends_[index])) !=
      std::ssize(part))
    fail();
  return part;
}

void SpillFile::fail() const {
  throw EnvironmentError{fmt::format("cannot keep records that do not fit in memory in {}: {}",
                                     directory_.string(), std::generic_category().message(errno))};
}

}  // namespace weir::detail

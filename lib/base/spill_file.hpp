#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detail {

/// A stack of byte strings in a file with no name, which a crash therefore does not leave behind.
/// Its functions throw EnvironmentError.
class SpillFile {
 public:
  explicit SpillFile(std::filesystem::path directory);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  void push(std::string_view part);
  void pop() { ends_.pop_back(); }
  [[nodiscard]] std::size_t size() const { return ends_.size() - 1; }
  [[nodiscard]] std::string read(std::size_t index) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path directory_;
  int handle_;
  std::vector<std::size_t> ends_{0};
};

}  // namespace weir::detail

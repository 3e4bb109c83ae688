#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "weir/application.hpp"

namespace weir::detail {

/// The last line of a terminal, while stores restore or a backlog is worked off.
class ProgressBar {
 public:
  /// Redraws the bar for as long as the result is kept.
  [[nodiscard]] std::jthread follow(const Application& application);
  /// Writes a line of the log above the bar.
  void log(LogLevel level, std::string_view text);

 private:
  void update(const std::vector<Metric>& metrics);
  void show(const std::string& bar);

  std::mutex mutex_;
  std::string bar_;
  /// The records that had been read when there was last no backlog.
  double read_before_ = 0;
};

}  // namespace weir::detail

#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/handlers.hpp"

namespace weir::detail {

/// The last line of a terminal, while stores restore or a backlog is worked off.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { show(""); }

  void update(const std::vector<Metric>& metrics);
  /// Writes a line of the log above the bar.
  void log(LogLevel level, std::string_view text);

 private:
  void show(const std::string& bar);

  std::mutex mutex_;
  std::string bar_;
  /// The records that had been read when there was last no backlog.
  std::atomic<double> read_before_ = 0;
};

}  // namespace weir::detail

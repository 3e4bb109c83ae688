#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

namespace weir::detail {

/// Turns the first SIGINT or SIGTERM into a call, and lets a second end the process. Threads that
/// are started while it lives inherit its signal mask, so make it before them.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Calls it at once if a signal has come already. An empty function takes the last one back.
  void on_signal(std::function<void()> callback);
  [[nodiscard]] bool has_come() const { return has_come_; }

 private:
  void watch();

  sigset_t signals_{};
  sigset_t previous_mask_{};
  std::mutex mutex_;
  std::function<void()> callback_;
  std::atomic<bool> has_come_ = false;
  std::atomic<bool> is_ending_ = false;
  std::thread watcher_;
};

}  // namespace weir::detail

#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "weir/time.hpp"

namespace weir::detail {

/// Lets one thread wait for others. It must outlive their use of its callback.
class Wakeup {
 public:
  [[nodiscard]] std::function<void()> callback() {
    return [this] {
      const std::scoped_lock lock{mutex_};
      is_set_ = true;
      changed_.notify_one();
    };
  }

  /// Returns early if the callback was called since the last wait.
  void wait(Duration longest) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, longest, [&] { return is_set_; });
    is_set_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_set_ = false;
};

}  // namespace weir::detail

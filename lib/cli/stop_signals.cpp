#include "cli/stop_signals.hpp"

#include <pthread.h>

#include <cstdlib>

namespace weir::detail {

StopSignals::StopSignals() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals_, &previous_mask_);
  watcher_ = std::thread{[this] { watch(); }};
}

StopSignals::~StopSignals() {
  is_ending_ = true;
  pthread_kill(watcher_.native_handle(), SIGINT);
  watcher_.join();
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void StopSignals::on_signal(std::function<void()> callback) {
  const std::scoped_lock lock{mutex_};
  callback_ = std::move(callback);
  if (has_come_ && callback_) callback_();
}

void StopSignals::watch() {
  for (int signal = 0; sigwait(&signals_, &signal) == 0 && !is_ending_;) {
    constexpr int killed_by = 128;
    const std::scoped_lock lock{mutex_};
    if (has_come_.exchange(true)) std::_Exit(killed_by + signal);
    if (callback_) callback_();
  }
}

}  // namespace weir::detail

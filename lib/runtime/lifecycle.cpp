#include "runtime/lifecycle.hpp"

#include <array>

#include "base/text.hpp"

namespace weir::detail {

void Lifecycle::set(State state) {
  std::unique_lock lock{mutex_};
  const State before = std::exchange(state_, state);
  lock.unlock();
  if (before == state) return;
  config_.log.info("state: {}", name_of(state));
  try {
    if (config_.handlers.on_state_change) config_.handlers.on_state_change(before, state);
  } catch (...) {
    config_.log.error("on_state_change threw: {}", message_of(std::current_exception()));
  }
}

void Lifecycle::finish(std::exception_ptr error, bool is_stuck) {
  set(error ? State::failed : State::stopped);
  const std::scoped_lock lock{mutex_};
  error_ = std::move(error);
  is_stuck_ = is_stuck;
  is_finished_ = true;
  finished_.notify_all();
}

State Lifecycle::state() const {
  const std::scoped_lock lock{mutex_};
  return state_;
}

std::exception_ptr Lifecycle::wait() {
  std::unique_lock lock{mutex_};
  finished_.wait(lock, [&] { return is_finished_; });
  return error_;
}

bool Lifecycle::is_stuck() const {
  const std::scoped_lock lock{mutex_};
  return is_stuck_;
}

}  // namespace weir::detail

#pragma once

#include <future>

#include "base/text.hpp"
#include "config/config.hpp"

namespace weir::detail {

inline constexpr std::array<std::string_view, 6> state_names{"created",  "rebalancing", "running",
                                                             "stopping", "stopped",     "failed"};
inline std::string_view name_of(State state) {
  return state_names.at(static_cast<std::size_t>(state));
}

/// An application's state, as the coordinator sets it and other threads wait for it.
class Lifecycle {
 public:
  struct Outcome {
    /// What made the application fail, if anything did.
    std::exception_ptr error;
    bool is_stuck;
  };

  explicit Lifecycle(const Config& config) : config_{config} {}

  /// Tells the log and the listener, if the state changes.
  void set(State state) try {
    const State before = state_.exchange(state);
    if (before == state) return;
    config_.log.info("state: {}", name_of(state));
    if (config_.handlers.on_state_change) config_.handlers.on_state_change(before, state);
  } catch (...) {
    config_.log.error("on_state_change threw: {}", message_of(std::current_exception()));
  }

  void finish(const std::exception_ptr& error, bool is_stuck) {
    set(error ? State::failed : State::stopped);
    finished_.set_value({error, is_stuck});
  }

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] Outcome wait() const { return outcome_.get(); }

 private:
  const Config& config_;
  std::atomic<State> state_ = State::created;
  std::promise<Outcome> finished_;
  std::shared_future<Outcome> outcome_ = finished_.get_future();
};

}  // namespace weir::detail

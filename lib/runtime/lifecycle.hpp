#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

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
  explicit Lifecycle(const Config& config) : config_{config} {}

  /// Tells the log and the listener, if the state changes.
  void set(State state);
  /// Sets the last state.
  void finish(std::exception_ptr error, bool is_stuck);

  [[nodiscard]] State state() const;
  /// Gives what made the application fail, if anything did.
  std::exception_ptr wait();
  [[nodiscard]] bool is_stuck() const;

 private:
  const Config& config_;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  State state_ = State::created;
  bool is_finished_ = false;
  bool is_stuck_ = false;
  std::exception_ptr error_;
};

}  // namespace weir::detail

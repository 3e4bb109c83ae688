#pragma once

#include <atomic>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "weir/context.hpp"
#include "weir/errors.hpp"
#include "weir/record.hpp"

namespace weir::detail {

struct Reason {
  template <std::derived_from<std::exception> Exception>
  Reason(Exception exception) : error{std::make_exception_ptr(std::move(exception))} {}
  Reason(std::exception_ptr given)
      : error{given ? std::move(given) : std::make_exception_ptr(Error{"the call has failed"})} {}

  std::exception_ptr error;
};

/// Has a result or an error.
struct CallOutcome {
  std::shared_ptr<const void> result = {};
  std::exception_ptr error = {};
  std::optional<Duration> retry_after = {};
};

/// One try of one record's call, shared between its task and whoever replies.
class CallAttempt {
 public:
  /// `on_end` runs on the task.
  CallAttempt(Executor executor, Headers headers, std::function<void(const CallOutcome&)> on_end)
      : executor_{std::move(executor)}, headers_{std::move(headers)}, on_end_{std::move(on_end)} {}

  void end(CallOutcome outcome) {
    if (!is_awaited_.exchange(false)) return;
    executor_.execute([on_end = on_end_, outcome = std::move(outcome)] { on_end(outcome); });
  }
  void abandon() { is_awaited_ = false; }
  [[nodiscard]] bool is_awaited() const { return is_awaited_; }
  [[nodiscard]] const Headers& headers() const { return headers_; }

 private:
  Executor executor_;
  Headers headers_;
  std::function<void(const CallOutcome&)> on_end_;
  std::atomic<bool> is_awaited_ = true;
};

}  // namespace weir::detail

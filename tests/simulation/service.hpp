#pragma once

#include "scheduler.hpp"
#include "weir/calls.hpp"

namespace weir::simulation {

/// What the application calls. It gives back what it was sent, after delays that vary. It may also
/// ask for a retry, answer twice, answer after the caller's timeout, or never answer.
class Service {
 public:
  static constexpr Duration timeout{400};

  void call(const std::string& request, const Reply<std::string>& reply) {
    Scheduler& time = scheduler();
    ++calls_;
    if (time.percent(3)) return;
    const Span delay = time.between(0ms, time.percent(80) ? 60ms : timeout + 100ms);
    const bool fails = time.percent(15);
    time.after(delay, time.outside(), [this, request, reply, fails, delay] {
      if (!reply.is_awaited() && delay < timeout) ++unheard_replies_;
      fails ? reply.retry(Error{"the service is busy"}) : reply.complete(request);
      if (scheduler().percent(10)) reply.complete(request);
    });
  }

  [[nodiscard]] std::int64_t calls() const { return calls_; }
  /// Those that were in time, but whose task had gone.
  [[nodiscard]] std::int64_t unheard_replies() const { return unheard_replies_; }

 private:
  std::int64_t calls_ = 0;
  std::int64_t unheard_replies_ = 0;
};

}  // namespace weir::simulation

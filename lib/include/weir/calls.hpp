#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

#include "weir/detail/call_attempt.hpp"

// What the stock step `call` works with. docs/calls.md has the whole.

namespace weir {

/// In which order a task's results are forwarded.
enum class CallOrder {
  /// A key has one call at a time, and waits for no other key. Null keys have no order.
  by_key,
  /// Calls overlap whatever their keys, and each result waits for those before it.
  input,
};

/// Write this with designated initializers: it may grow at the end. Limits are each task's.
struct CallOptions {
  std::size_t max_in_flight = 100;      ///< Calls that have been started, and have no reply yet.
  CallOrder order = CallOrder::by_key;  ///< Of the results.
  /// With this much in records that have no result yet, the task takes no more.
  std::size_t max_bytes = 4U << 20U;
  /// A call with no reply by then is tried again.
  Duration timeout = std::chrono::seconds{30};
  /// The pause before a retry starts at the first of these, and doubles up to the second.
  Duration backoff = std::chrono::milliseconds{100};
  Duration max_backoff = std::chrono::seconds{5};  ///< The longest pause before a retry.
  /// A record that still fails this long after its first failure goes to the error policy.
  Duration retry_for = std::chrono::minutes{10};
};

/// Ends one call. It is safe to copy and use on any thread, also after the task has gone. Only the
/// first use counts. A reason is an exception, or a `std::exception_ptr`.
template <class Result>
class Reply {
 public:
  /// Has the result forwarded, with its record's key, time and headers.
  void complete(Result result) const;

  /// Has the record called again, after the back-off and no sooner than `after`.
  void retry(detail::Reason reason, Duration after = {}) const;

  /// Gives the record to the error policy, as if a processor had thrown that for it.
  void fail(detail::Reason reason) const;

  /// The record's own, such as a trace context to pass on to the service.
  [[nodiscard]] const Headers& headers() const { return inner_->headers(); }

  /// False once the call has ended or timed out, or its task has gone. It may then be cancelled.
  [[nodiscard]] bool is_awaited() const { return inner_->is_awaited(); }

 private:
  friend struct detail::Access;
  explicit Reply(std::shared_ptr<detail::CallAttempt> inner) : inner_{std::move(inner)} {}

  std::shared_ptr<detail::CallAttempt> inner_;
};

}  // namespace weir

#include "weir/detail/calls_impl.hpp"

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

/// The options of the step `call`. Each task has these limits for itself. Write this with
/// designated initializers: it may grow at the end.
struct CallOptions {
  std::size_t max_in_flight = 100;      ///< The most calls that may be waiting for a reply.
  CallOrder order = CallOrder::by_key;  ///< The order in which results are forwarded.
  /// With this many bytes in records that have no result yet, the task takes no more input. A
  /// record counts 400 bytes more than its size.
  std::size_t max_bytes = 4U << 20U;
  /// A call with no reply by then is tried again.
  Duration timeout = std::chrono::seconds{30};
  /// The pause before the first retry. It doubles with each further one, up to `max_backoff`.
  Duration backoff = std::chrono::milliseconds{100};
  Duration max_backoff = std::chrono::seconds{5};  ///< The longest pause before a retry.
  /// The last try comes this long after a record's first failure. If that fails too, the record
  /// goes to the error policy.
  Duration retry_for = std::chrono::minutes{10};
};

/// Ends one call. It is safe to copy and use on any thread, also after the task has gone. Only the
/// first use counts. A reason is an exception, or a `std::exception_ptr`. No error policy skips a
/// record whose last reason is an EnvironmentError, so give that for a service that is down.
template <class Result>
class Reply {
 public:
  /// Has the result forwarded, with its record's key, time and headers.
  void complete(Result result) const;

  /// Has the record called again, after the back-off and no sooner than `after`, unless
  /// `CallOptions::retry_for` ends first.
  void retry(detail::Reason reason, Duration after = {}) const;

  /// Gives the record to the error policy, as if a processor had thrown that for it.
  void fail(detail::Reason reason) const;

  /// Returns the record's headers, which may hold a trace context to pass on to the service.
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

#pragma once

#include <functional>
#include <string>

#include "base/retry.hpp"
#include "weir/errors.hpp"

// This folder is what Weir needs of Kafka. A call that takes a timeout blocks, and throws
// KafkaError; whatever it was to do may then have happened or not.

namespace weir::detail::broker {

/// How long one call may hold an actor, before it reads its messages again.
inline constexpr Duration call_timeout{1000};
/// How long a new client may take for its handshakes, of up to ten round trips with each broker.
inline constexpr Duration connect_timeout{30'000};

class KafkaError : public Error {
 public:
  KafkaError(const std::string& message, bool is_retriable)
      : Error{message}, is_retriable_{is_retriable} {}

  /// Whether the same call may work later.
  [[nodiscard]] bool is_retriable() const { return is_retriable_; }

 private:
  bool is_retriable_;
};

/// A fault that no other client would escape, such as a missing permission.
class PermanentError : public KafkaError {
 public:
  explicit PermanentError(const std::string& message) : KafkaError{message, false} {}
};

/// The cluster, or a policy of its owner, does not allow a topic as it was asked for.
class RefusedSettings : public KafkaError {
 public:
  RefusedSettings(const std::string& message, std::string its_topic)
      : KafkaError{message, false}, topic{std::move(its_topic)} {}

  std::string topic;
};

/// Whether a new client would not help.
inline bool is_permanent(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const KafkaError& fault) {
  return dynamic_cast<const PermanentError*>(&fault) != nullptr;
} catch (...) {
  return true;
}

/// Repeats a call while its error is retriable, there is time, and `is_cancelled` is not true.
template <class Call>
auto retrying(Duration patience, const Call& call, const std::function<bool()>& is_cancelled = {}) {
  for (Retry retry{patience};;) {
    try {
      return call();
    } catch (const KafkaError& error) {
      if (!error.is_retriable() || (is_cancelled && is_cancelled()) || !retry.pause()) throw;
    }
  }
}

}  // namespace weir::detail::broker

#pragma once

#include <optional>

#include "base/log.hpp"
#include "broker/errors.hpp"

namespace weir::detail::broker {

/// Lets an actor ask Kafka things without waiting for it.
struct AsyncCalls {
  /// Runs `call` on a thread of its own, which may outlive the actor. Then, on the actor's, gives
  /// `then` its result, which is empty if it met a fault that may pass. Any other exception is
  /// thrown in the actor.
  template <class Call, class Then>
  void run(Call call, Then then) const {
    on_own_thread([call = std::move(call), then = std::move(then), calls = *this] {
      std::optional<decltype(call())> result;
      std::exception_ptr fault;
      try {
        result = call();
      } catch (const KafkaError& error) {
        calls.log.debug("{}", error.what());
        if (!error.is_retriable()) fault = std::current_exception();
      } catch (...) {
        fault = std::current_exception();
      }
      calls.on_actor([then, fault, result = std::move(result)] {
        if (fault) std::rethrow_exception(fault);
        then(result);
      });
    });
  }

  const Log& log;
  std::function<void(std::function<void()>)> on_own_thread;
  std::function<void(std::function<void()>)> on_actor;
};

}  // namespace weir::detail::broker

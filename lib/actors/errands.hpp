#pragma once

#include <functional>
#include <utility>

#include "actors/runtime.hpp"

namespace weir::detail {

/// Lets an actor ask Kafka things without waiting for it.
class Errands {
 public:
  template <class Message>
  Errands(Runtime& runtime, ActorSystem& actors, Address<Message> asker)
      : runtime_{runtime},
        actors_{actors},
        reply_{[asker = std::move(asker)](ErrandDone done) { asker.send(std::move(done)); }} {}

  /// Runs `job(runtime)` on a thread of its own, which may outlive the actor. Then, on the
  /// actor's, calls `then` with its result, which is empty if it met a fault that may pass.
  /// Any other exception is thrown in the actor.
  template <class Job, class Then>
  void run(Job job, Then then) const {
    actors_.run_errand(
        [job = std::move(job), then = std::move(then), reply = reply_, &runtime = runtime_] {
          std::optional<decltype(job(runtime))> result;
          std::exception_ptr fault;
          try {
            result = job(runtime);
          } catch (const kafka::KafkaError& error) {
            runtime.config.log.debug("{}", error.what());
            if (!error.is_retriable()) fault = std::current_exception();
          } catch (...) {
            fault = std::current_exception();
          }
          reply(ErrandDone{[then, fault, result = std::move(result)] {
            if (fault) std::rethrow_exception(fault);
            then(result);
          }});
        });
  }

 private:
  Runtime& runtime_;
  ActorSystem& actors_;
  std::function<void(ErrandDone)> reply_;
};

/// Lets an errand that repeats run one at a time, with a pause between.
class Pace {
 public:
  bool try_begin() {
    if (steady_now() < next_) return false;
    next_ = Instant::max();
    return true;
  }
  void rest(Duration pause) { next_ = steady_now() + pause; }
  void hurry() {
    if (next_ != Instant::max()) next_ = std::min(next_, steady_now() + Duration{100});
  }
  [[nodiscard]] Instant next() const { return next_; }

 private:
  Instant next_;
};

}  // namespace weir::detail

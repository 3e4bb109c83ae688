#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <utility>
#include <variant>

#include "base/clock.hpp"
#include "broker/async_calls.hpp"

// Weir's use of CAF, behind types of its own: caf_system.cpp alone includes CAF, whose API
// differs much between versions. Messages are typed, since CAF kills the sender of one that is
// unmatched.

namespace weir::detail {

/// A reference to a CAF actor.
class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(std::shared_ptr<void> message, std::chrono::nanoseconds delay) = 0;
};

/// Safe to use from any thread. A message to an actor that has ended, or to none, is dropped.
template <class Message>
class Address {
 public:
  Address() = default;
  explicit Address(std::shared_ptr<Mailbox> mailbox) : mailbox_{std::move(mailbox)} {}

  void send(Message message, std::chrono::nanoseconds delay = {}) const {
    if (mailbox_) mailbox_->post(std::make_shared<Message>(std::move(message)), delay);
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
};

class ActorBody {
 public:
  virtual ~ActorBody() = default;
  virtual void attach(std::shared_ptr<Mailbox> mailbox) = 0;
  /// False once the actor has ended; the body is then destroyed on the same thread.
  virtual bool deliver(void* message) = 0;
};

/// The first message that every actor gets.
struct Start {};
/// There may be something to do.
struct Wake {};
/// What an actor with more to do sends itself. It has one on the way at most, so that its other
/// messages never wait behind several.
struct Continue {};
/// An actor's own alarm.
struct Alarm {};
/// What is to be done with the answer to a blocking call.
struct CallDone {
  std::function<void()> continuation;
};

/// `Message` is a variant that includes Start and Alarm.
template <class Message>
class Actor : public ActorBody {
 public:
  using Address = detail::Address<Message>;

  void attach(std::shared_ptr<Mailbox> mailbox) final { self_ = Address{std::move(mailbox)}; }

  bool deliver(void* erased) final {
    auto& message = *static_cast<Message*>(erased);
    if (std::holds_alternative<Alarm>(message) && steady_now() >= alarm_) alarm_ = Instant::max();
    try {
      handle(message);
    } catch (...) {
      on_exception(std::current_exception());
    }
    return !has_ended_;
  }

 protected:
  virtual void handle(Message& message) = 0;
  /// Gets what `handle` throws. It must not throw.
  virtual void on_exception(const std::exception_ptr& error) = 0;

  [[nodiscard]] const Address& self() const { return self_; }
  void end() { has_ended_ = true; }

  /// An Alarm comes by then, perhaps sooner. Ask again after each.
  void alarm_at(Instant time) {
    if (time >= alarm_) return;
    alarm_ = time;
    self_.send(Alarm{}, std::max(time - steady_now(), std::chrono::nanoseconds{0}));
  }

 private:
  Address self_;
  Instant alarm_ = Instant::max();
  bool has_ended_ = false;
};

/// Where an actor runs. Processors may block, and so may disks, but neither holds up the other.
enum class Pool { tasks, storage, own_thread };

class ActorSystem {
 public:
  /// Waits until every actor has ended.
  virtual ~ActorSystem() = default;

  template <class Body, class... Args>
  typename Body::Address spawn(Pool pool, Args&&... args) {
    typename Body::Address address{
        launch(pool, std::make_unique<Body>(std::forward<Args>(args)...))};
    address.send(Start{});
    return address;
  }

  /// Runs a job on a thread of its own. It must not throw.
  virtual void run_blocking(std::function<void()> job) = 0;

  template <class Message>
  broker::AsyncCalls calls_for(const Address<Message>& asker, const Log& log) {
    return {log, [this](auto job) { run_blocking(std::move(job)); },
            [asker](auto continuation) { asker.send(CallDone{std::move(continuation)}); }};
  }

 private:
  virtual std::shared_ptr<Mailbox> launch(Pool pool, std::unique_ptr<ActorBody> body) = 0;
};

std::unique_ptr<ActorSystem> start_caf(std::int32_t task_threads);

}  // namespace weir::detail

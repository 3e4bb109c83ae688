#pragma once

#include "actors/actor.hpp"
#include "scheduler.hpp"

namespace weir::simulation {

/// Runs Weir's actors in place of CAF. Each takes its messages in order, after delays that vary.
class Actors final : public detail::ActorSystem {
 public:
  /// `living` counts the actors that have not ended. With `is_overloaded`, some delays are long.
  Actors(Host& host, std::size_t& living, bool is_overloaded)
      : host_{host}, living_{living}, is_overloaded_{is_overloaded} {}

  void run_blocking(Action job) override { scheduler().start_thread(host_, std::move(job)); }

 private:
  class Inbox final : public detail::Mailbox, public std::enable_shared_from_this<Inbox> {
   public:
    Inbox(Actors& system, bool may_block, std::unique_ptr<detail::ActorBody> body)
        : system_{system}, may_block_{may_block}, body_{std::move(body)} {}

    void post(std::shared_ptr<void> message, std::chrono::nanoseconds delay) override {
      if (!body_) return;
      if (delay > 0ns) {
        return scheduler().after(delay, system_.host_, [self = shared_from_this(), message] {
          self->post(message, 0ns);
        });
      }
      messages_.push_back(std::move(message));
      if (messages_.size() == 1) schedule();
    }

   private:
    void schedule() {
      Scheduler& time = scheduler();
      Action run = [self = shared_from_this()] { self->deliver(); };
      if (may_block_) return time.start_thread(system_.host_, std::move(run));
      const bool is_held_up = system_.is_overloaded_ && time.percent(5);
      time.after(time.between(5us, is_held_up ? 60ms : 100us), system_.host_, std::move(run));
    }

    void deliver() {
      // It stays in the queue meanwhile, so that no post schedules a second delivery.
      if (!body_->deliver(messages_.front().get())) {
        body_.reset();
        --system_.living_;
        return messages_.clear();
      }
      messages_.pop_front();
      if (!messages_.empty()) schedule();
    }

    Actors& system_;
    bool may_block_;
    std::unique_ptr<detail::ActorBody> body_;
    std::deque<std::shared_ptr<void>> messages_;
  };

  std::shared_ptr<detail::Mailbox> launch(detail::Pool pool,
                                          std::unique_ptr<detail::ActorBody> body) override {
    ++living_;
    detail::ActorBody& attached = *body;
    auto inbox = std::make_shared<Inbox>(*this, pool == detail::Pool::own_thread, std::move(body));
    attached.attach(inbox);
    return inbox;
  }

  Host& host_;
  std::size_t& living_;
  bool is_overloaded_;
};

}  // namespace weir::simulation

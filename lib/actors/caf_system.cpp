#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>

#include "actors/actor.hpp"

namespace weir::detail {

/// CAF needs payloads that can be copied.
struct Envelope {
  std::shared_ptr<void> message;
};

}  // namespace weir::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::detail::Envelope)

namespace weir::detail {
namespace {

constexpr std::int32_t storage_threads = 4;

struct SchedulerConfig : caf::actor_system_config {
  explicit SchedulerConfig(std::int32_t threads) {
    set("scheduler.max-threads", threads);
    // Work stealing spins when idle, and leaves a message waiting while its sender blocks.
    set("scheduler.policy", caf::atom("sharing"));
    // Otherwise a task with a backlog would never give up its thread.
    set("scheduler.max-throughput", 1);
  }
};

class CafMailbox final : public Mailbox {
 public:
  explicit CafMailbox(caf::actor actor) : actor_{std::move(actor)} {}

  void post(std::shared_ptr<void> message, std::chrono::nanoseconds delay) override {
    // Anonymous sends run the receiver on its own system's threads, not on the sender's.
    if (delay.count() == 0) {
      caf::anon_send(actor_, Envelope{std::move(message)});
    } else {
      caf::delayed_anon_send(actor_, delay, Envelope{std::move(message)});
    }
  }

 private:
  caf::actor actor_;
};

using SharedBody = std::shared_ptr<std::unique_ptr<ActorBody>>;

caf::behavior shell(caf::event_based_actor* self, const SharedBody& body) {
  return {[self, body](Envelope& envelope) {
    const std::shared_ptr<void> message = std::move(envelope.message);
    if ((*body)->deliver(message.get())) return;
    body->reset();
    self->quit();
  }};
}

class CafSystem final : public ActorSystem {
 public:
  explicit CafSystem(std::int32_t task_threads) : task_config_{task_threads} {}

  ~CafSystem() override {
    // Actors of one system hold addresses in the other, so neither may go while any is alive.
    storage_.await_all_actors_done();
    tasks_.await_all_actors_done();
  }

  void run_blocking(std::function<void()> job) override {
    // An argument and no capture: given no arguments, CAF 0.17 dereferences a null pointer to them.
    storage_.spawn<caf::detached>([](caf::event_based_actor* /*self*/,
                                     std::function<void()>&& work) { std::exchange(work, {})(); },
                                  std::move(job));
  }

 private:
  std::shared_ptr<Mailbox> launch(Pool pool, std::unique_ptr<ActorBody> body) override {
    ActorBody& attached = *body;
    const auto shared = std::make_shared<std::unique_ptr<ActorBody>>(std::move(body));
    caf::actor_system& system = pool == Pool::tasks ? tasks_ : storage_;
    auto mailbox = std::make_shared<CafMailbox>(pool == Pool::own_thread
                                                    ? system.spawn<caf::detached>(shell, shared)
                                                    : system.spawn(shell, shared));
    attached.attach(mailbox);
    return mailbox;
  }

  SchedulerConfig task_config_;
  SchedulerConfig storage_config_{storage_threads};
  caf::actor_system tasks_{task_config_};
  caf::actor_system storage_{storage_config_};
};

}  // namespace

std::unique_ptr<ActorSystem> start_caf(std::int32_t task_threads) {
  return std::make_unique<CafSystem>(task_threads);
}

}  // namespace weir::detail

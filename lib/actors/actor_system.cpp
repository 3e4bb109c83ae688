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

  void post(std::shared_ptr<void> message, std::chrono::nanoseconds delay) const override {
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

class Errand final : public Actor<std::variant<Start, Alarm>> {
 public:
  explicit Errand(std::function<void()> job) : job_{std::move(job)} {}

 private:
  void handle(std::variant<Start, Alarm>& /*message*/) override {
    job_();
    end();
  }
  void on_exception(const std::exception_ptr& /*error*/) override { std::terminate(); }

  std::function<void()> job_;
};

}  // namespace

struct ActorSystem::Systems {
  explicit Systems(std::int32_t task_threads) : task_config{task_threads} {}

  SchedulerConfig task_config;
  SchedulerConfig storage_config{storage_threads};
  caf::actor_system tasks{task_config};
  caf::actor_system storage{storage_config};
};

ActorSystem::ActorSystem(std::int32_t task_threads)
    : systems_{std::make_unique<Systems>(task_threads)} {}

ActorSystem::~ActorSystem() {
  // Actors of one system hold addresses in the other, so neither may go while any is alive.
  systems_->storage.await_all_actors_done();
  systems_->tasks.await_all_actors_done();
}

void ActorSystem::run_errand(std::function<void()> job) {
  spawn<Errand>(Pool::own_thread, std::move(job));
}

std::shared_ptr<Mailbox> ActorSystem::launch(Pool pool, std::unique_ptr<ActorBody> body) {
  ActorBody& attached = *body;
  const auto shared = std::make_shared<std::unique_ptr<ActorBody>>(std::move(body));
  caf::actor_system& system = pool == Pool::tasks ? systems_->tasks : systems_->storage;
  auto mailbox = std::make_shared<CafMailbox>(pool == Pool::own_thread
                                                  ? system.spawn<caf::detached>(shell, shared)
                                                  : system.spawn(shell, shared));
  attached.attach(mailbox);
  return mailbox;
}

}  // namespace weir::detail

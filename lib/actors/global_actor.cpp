#include "actors/global_actor.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

void GlobalActor::handle(ChangelogMessage& message) {
  if (std::holds_alternative<Start>(message)) {
    // Tasks see a change only once it is written, so changes gather only briefly.
    replica_.emplace(environment_.emplace(replica_environment(
                         services_, [address = self()] { address.send(Wake{}); })),
                     std::nullopt, 20ms);
  } else if (std::holds_alternative<Continue>(message)) {
    is_continuing_ = false;
  } else if (const auto* done = std::get_if<CallDone>(&message)) {
    done->continuation();
  } else if (std::holds_alternative<Close>(message)) {
    replica_->flush();
    return on_exception({});
  }
  work();
}

void GlobalActor::on_exception(const std::exception_ptr& error) {
  replica_.reset();
  coordinator_.send(GlobalsClosed{error});
  end();
}

void GlobalActor::work() {
  const bool is_measure_due = !is_prepared_ || steady_now() >= replica_->next_measure();
  if (is_measure_due && prepare_pace_.try_begin(steady_now())) prepare();
  const bool has_more = replica_->pump();
  if (replica_->has_lost_place()) {
    // Rebuilding empties the stores, which running tasks must not see.
    if (is_ready_) {
      throw Error{
          "a global store's topic no longer holds the offset that was being read, or has been out "
          "of reach for so long that a deletion may have been missed; start again"};
    }
    is_prepared_ = false;
  }
  if (!is_ready_ && is_prepared_ && replica_->has_reached_ends() && replica_->flush()) {
    is_ready_ = true;
    replica_->state().flush_only_whole();
    coordinator_.send(GlobalsReady{replica_->state().bases()});
  }
  if (const Instant due = replica_->flush_due(); due <= steady_now()) replica_->flush();
  if (is_ready_) replica_->state().offer(services_.locator.copy_of(std::nullopt), {});
  if (has_more && !std::exchange(is_continuing_, true)) self().send(Continue{});
  alarm_at(replica_->flush_due());
  alarm_at(steady_now() + (is_ready_ ? 2000ms : 100ms));
}

void GlobalActor::prepare() {
  actors_.calls_for(self(), services_.config.log)
      .run([&surveyor = *services_.surveyor,
            places = replica_->places()] { return surveyor.measure_logs(places); },
           [this](const std::optional<LogExtents>& extents) {
             prepare_pace_.rest_until(steady_now() + 50ms);
             if (!extents) return;
             replica_->measure(*extents, {});
             if (!std::exchange(is_prepared_, true)) replica_->read(true);
           });
}

}  // namespace weir::detail

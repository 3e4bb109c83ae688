#include "actors/early_output_actor.hpp"

namespace weir::detail {

void EarlyOutputActor::handle(WriterMessage& message) {
  if (const auto* closed = std::get_if<WriterClosed>(&message)) {
    has_writer_ = false;
    // The writer's own error has abandoned whatever was waiting here.
    if (closed->error) error_ = closed->error;
    return on_exception({});
  }
  waiting_since_ = steady_now();
  if (std::holds_alternative<Start>(message)) return open();
  if (!channel_) return;
  if (std::holds_alternative<Close>(message) || control_->is_abandoned) return on_exception({});
  if (const auto* produce = std::get_if<Produce>(&message)) write(*produce);
  if (auto* commit = std::get_if<Commit>(&message)) {
    // One wait then serves all the commits that are in the mailbox.
    if (commits_.empty()) self().send(Continue{});
    commits_.push_back(std::move(*commit));
  }
  if (std::holds_alternative<Continue>(message) || channel_->round_ends_at() <= steady_now())
    pass_commits_on();
  alarm_at(channel_->round_ends_at());
}

void EarlyOutputActor::on_exception(const std::exception_ptr& error) {
  // The writer says why it was abandoned, but for this actor's own fault.
  if (!control_->is_abandoned.exchange(true)) error_ = error_ ? error_ : error;
  channel_.reset();
  if (has_writer_) return writer_.send(Close{});
  coordinator_.send(WriterClosed{error_, error_ && broker::is_permanent(error_)});
  end();
}

void EarlyOutputActor::open() {
  channel_.emplace(services_.config, services_.blueprint, *services_.clients, *services_.topics,
                   services_.tally, std::nullopt,
                   [this](bool has_written) { await_lease(has_written); });
  writer_ =
      actors_.spawn<WriterActor>(Pool::own_thread, services_, incarnation_, control_, coordinator_,
                                 [front = self(), control = control_](WriterClosed closed) {
                                   // An error that this actor's end has caused is no news.
                                   if (control->is_abandoned.exchange(true)) closed.error = nullptr;
                                   front.send(std::move(closed));
                                 });
  has_writer_ = true;
}

/// Nothing fences this producer, so it waits while another process may have the task.
void EarlyOutputActor::await_lease(bool has_written) {
  for (;; sleep_for(Duration{5})) {
    control_->check_may_wait(services_.config, waiting_since_, std::exchange(has_written, false));
    if (steady_now() <= services_.leases.owner_until.load()) return;
  }
}

void EarlyOutputActor::write(const Produce& produce) {
  channel_->write(produce.batch);
  produce.sender.send(OutputTaken{produce.batch.bytes()});
}

void EarlyOutputActor::pass_commits_on() {
  channel_->await_acknowledgements();
  for (Commit& commit : std::exchange(commits_, {})) writer_.send(std::move(commit));
}

}  // namespace weir::detail

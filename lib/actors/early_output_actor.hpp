#pragma once

#include "actors/writer_actor.hpp"

namespace weir::detail {

/// Under at-least-once it stands ahead of the writer, whose life it shares. It sends the tasks'
/// early output through a plain producer, and passes a commit on once all before it is
/// acknowledged. So no output waits for a transaction.
class EarlyOutputActor final : public Actor<WriterMessage> {
 public:
  EarlyOutputActor(Services& services, ActorSystem& actors, cluster::Incarnation incarnation,
                   std::shared_ptr<WriterControl> control,
                   detail::Address<CoordinatorMessage> coordinator)
      : services_{services},
        actors_{actors},
        incarnation_{incarnation},
        control_{std::move(control)},
        coordinator_{std::move(coordinator)} {}

 private:
  void handle(WriterMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void open();
  void await_lease(bool has_written);
  void write(const Produce& produce);
  void pass_commits_on();

  Services& services_;
  ActorSystem& actors_;
  cluster::Incarnation incarnation_;
  std::shared_ptr<WriterControl> control_;
  detail::Address<CoordinatorMessage> coordinator_;
  Address writer_;
  std::optional<OutputChannel> channel_;
  std::vector<Commit> commits_;
  Instant waiting_since_;
  std::exception_ptr error_;
  bool has_writer_ = false;
};

}  // namespace weir::detail

#pragma once

#include "actors/changelog_actor.hpp"

namespace weir::detail {

/// The changelog actor of the global stores, which follow their topics for as long as it lives.
class GlobalActor final : public Actor<ChangelogMessage> {
 public:
  GlobalActor(Services& services, ActorSystem& actors,
              detail::Address<CoordinatorMessage> coordinator)
      : services_{services}, actors_{actors}, coordinator_{std::move(coordinator)} {}

 private:
  void handle(ChangelogMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;
  void work();
  void prepare();

  Services& services_;
  ActorSystem& actors_;
  detail::Address<CoordinatorMessage> coordinator_;
  std::optional<ReplicaEnvironment> environment_;
  std::optional<Replica> replica_;
  Pace prepare_pace_;
  bool is_prepared_ = false;
  bool is_ready_ = false;
  bool is_continuing_ = false;
};

}  // namespace weir::detail

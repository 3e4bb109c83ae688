#pragma once

#include <optional>

#include "actors/cluster_link.hpp"
#include "actors/lag_watcher.hpp"
#include "actors/lifecycle.hpp"

namespace weir::detail {

/// Takes a process from its start to its stop. It runs no user code but the handlers.
class CoordinatorActor final : public Actor<CoordinatorMessage> {
 public:
  CoordinatorActor(Runtime& runtime, ActorSystem& actors, Lifecycle& lifecycle);

 private:
  /// Each of the later ones ends at `deadline_` if it has not by itself.
  enum class Phase { working, handing_over, closing, abandoning };

  void handle(CoordinatorMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void start();
  void step();
  void keep_house();
  void purge();
  void adopt_growth(const PartitionCounts& inputs);
  bool should_restart(const std::exception_ptr& error);
  void fail(const std::exception_ptr& error);
  void enter(Phase phase);
  void advance_stop();
  void finish();

  Runtime& runtime_;
  ActorSystem& actors_;
  Lifecycle& lifecycle_;
  Partitioning partitioning_;
  std::unique_ptr<Errands> errands_;
  std::unique_ptr<Supervisor> supervisor_;
  std::unique_ptr<ClusterLink> cluster_;
  std::unique_ptr<LagWatcher> lag_watcher_;

  Instant next_tick_;
  Instant last_unsettled_ = steady_now();
  Pace purge_pace_;
  Throttle purge_warning_{std::chrono::minutes{10}};
  Pace review_pace_;
  Pace metrics_pace_;
  Phase phase_ = Phase::working;
  Instant deadline_;
  std::exception_ptr error_;
};

}  // namespace weir::detail

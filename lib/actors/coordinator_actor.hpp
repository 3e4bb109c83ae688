#pragma once

#include "actors/children.hpp"
#include "topics/coordination.hpp"
#include "topics/last_reader.hpp"
#include "topics/manifest_topic.hpp"
#include "topics/purger.hpp"

namespace weir::detail {

/// Takes a process from its start to its stop. It runs no user code but the handlers.
class CoordinatorActor final : public Actor<CoordinatorMessage> {
 public:
  /// What the process's owner does, and hears.
  struct Process {
    /// Opens the state directory and the clients, and sets up the topics.
    std::function<Partitioning()> start_up;
    std::function<void(State)> set_state;
    std::function<std::vector<Metric>()> metrics;
    /// `is_stuck` means that some thread is in user code and may never return.
    std::function<void(std::exception_ptr, bool is_stuck)> finish;
  };

  CoordinatorActor(Services& services, ActorSystem& actors, Process process)
      : services_{services}, actors_{actors}, process_{std::move(process)} {}

 private:
  /// Each of the later ones ends at `deadline_` if it has not by itself.
  enum class Phase { working, handing_over, closing, abandoning };

  void handle(CoordinatorMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void receive(Start);
  void receive(Wake) {}
  void receive(Alarm) {}
  void receive(Resumed) { children_->tell_all(Wake{}); }
  void receive(Close) { enter(Phase::handing_over); }
  static void receive(const CallDone& done) { done.continuation(); }
  void receive(Restored& restored) { children_->receive(restored); }
  void receive(GlobalsReady& ready) { children_->receive(ready); }
  void receive(const TaskFinished& finished) {
    lag_watcher_->on_finished(finished.task, finished.tier);
  }
  void receive(const CopyClosed& closed) { on_ended(closed); }
  void receive(const TaskStopped& stopped);
  void receive(const GlobalsClosed& closed);
  void receive(WriterReady);
  void receive(const WriterClosed& closed);
  template <class Ended>
  void on_ended(const Ended& ended);

  void step();
  void share_placement();
  bool are_repartitions_emptied();
  void watch_threads();
  void run_periodic_calls();
  void on_topics_reviewed(TopicAdmin::Review review);
  bool should_restart(const std::exception_ptr& error);
  void fail(const std::exception_ptr& error);
  void enter(Phase phase);
  void advance_stop();
  bool has_handed_over(bool is_late);
  void finish();

  Services& services_;
  const Config& config_ = services_.config;
  ActorSystem& actors_;
  Process process_;
  Partitioning partitioning_;
  std::shared_ptr<const broker::TopicIds> input_ids_;
  std::optional<broker::AsyncCalls> calls_;
  std::optional<Children> children_;
  std::optional<Coordination> coordination_;
  std::optional<LagWatcher> lag_watcher_;
  std::optional<ManifestFollower> manifest_follower_;
  std::optional<LastReader> last_reader_;
  std::optional<Purger> purger_;

  Instant next_tick_;
  Instant next_step_;
  /// Of the log, when the routes were last worked out.
  std::uint64_t routed_revision_ = 0;
  Instant last_unsettled_ = steady_now();
  Pace review_pace_;
  Pace metrics_pace_;
  Pace repartition_pace_;
  Throttle blockage_warning_;
  Phase phase_ = Phase::working;
  Instant deadline_;
  /// When an actor last ended.
  Instant last_end_;
  std::exception_ptr error_;
};

}  // namespace weir::detail

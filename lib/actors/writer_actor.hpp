#pragma once

#include "actors/services.hpp"
#include "topics/output_channel.hpp"

namespace weir::detail {

/// What the coordinator shares with its writers, one after another.
struct WriterControl {
  /// A writer may be too busy to read its messages.
  std::atomic<bool> is_abandoned = false;
  std::atomic<std::size_t> running_tasks = 0;
  CommitFailures failures;
};

/// Owns one incarnation's producer, and does the steps of its commits.
class WriterActor final : public Actor<WriterMessage> {
 public:
  WriterActor(Services& services, cluster::Incarnation incarnation,
              std::shared_ptr<WriterControl> control,
              detail::Address<CoordinatorMessage> coordinator)
      : services_{services},
        incarnation_{incarnation},
        control_{std::move(control)},
        coordinator_{std::move(coordinator)} {}

 private:
  void handle(WriterMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void open();
  void commit();
  void perform(CommitStep step);
  void commit_offsets(const broker::CommittedOffsets& offsets);
  void check_inputs();
  void check_inputs_again();
  broker::CommittedOffsets kept_offsets(const std::vector<TopicPartition>& inputs);
  bool forget_if_deleted_match(const std::string& topic);
  broker::CommittedOffsets offsets_to_commit();
  void confirm();
  void begin_work();
  void check_may_go_on() const;

  Services& services_;
  Connection& kafka_ = services_.kafka;
  const Config& config_ = services_.config;
  cluster::Incarnation incarnation_;
  std::shared_ptr<WriterControl> control_;
  detail::Address<CoordinatorMessage> coordinator_;
  Committer committer_{config_, services_.blueprint, control_->failures};
  std::map<TaskId, CommitListeners> listeners_;
  std::optional<OutputChannel> channel_;
  Instant deadline_;
  Instant inputs_checked_at_;
  bool has_step_failed_ = false;
};

}  // namespace weir::detail

#pragma once

#include "actors/services.hpp"
#include "commit/commit_sizer.hpp"
#include "topics/kafka_transactions.hpp"

namespace weir::detail {

/// What the coordinator and the tasks share with their writers, one after another.
struct WriterControl {
  explicit WriterControl(const Config& config) : sizer{config.transaction_timeout} {}

  /// Throws KafkaError once there is no point in waiting for Kafka, which last took a record at
  /// `since`.
  void check_may_wait(const Config& config, Instant& since, bool has_written);

  /// A writer may be too busy to read its messages.
  std::atomic<bool> is_abandoned = false;
  std::atomic<std::size_t> running_tasks = 0;
  /// When Kafka last took a record or a commit.
  std::atomic<Instant> last_write;
  CommitSizer sizer;
};

/// Owns one incarnation's transactional producer. Each request is complete in itself, so a commit
/// takes those that have come, up to the size that Kafka can take in time, and waits for no task.
class WriterActor final : public Actor<WriterMessage> {
 public:
  /// Its last act is to call `on_closed`.
  WriterActor(Services& services, cluster::Incarnation incarnation,
              std::shared_ptr<WriterControl> control,
              detail::Address<CoordinatorMessage> coordinator,
              std::function<void(WriterClosed)> on_closed)
      : services_{services},
        incarnation_{incarnation},
        control_{std::move(control)},
        coordinator_{std::move(coordinator)},
        on_closed_{std::move(on_closed)} {}

 private:
  void handle(WriterMessage& message) override;
  void on_exception(const std::exception_ptr& error) override;

  void open();
  void take_requests();
  void commit();
  void report_commit(std::chrono::duration<double> took);
  bool check_inputs();
  [[nodiscard]] std::optional<std::uint64_t> topic_epoch() const;
  [[nodiscard]] bool are_inputs_as_checked() const;

  Services& services_;
  const Config& config_ = services_.config;
  cluster::Incarnation incarnation_;
  std::shared_ptr<WriterControl> control_;
  detail::Address<CoordinatorMessage> coordinator_;
  std::function<void(WriterClosed)> on_closed_;
  std::deque<CommitRequest> waiting_;
  /// Those being committed. It outlasts the producer, which raises the ends in it.
  std::vector<CommitRequest> requests_;
  std::map<TaskId, CommitListeners> listeners_;
  std::optional<OutputChannel> channel_;
  std::optional<KafkaTransactions> transactions_;
  Instant gather_until_;
  /// What the last checks have found, while the epoch was this.
  broker::TopicIds checked_ids_;
  std::optional<std::uint64_t> checked_epoch_;
  Instant waiting_since_;
};

}  // namespace weir::detail

#pragma once

#include "base/guarantee.hpp"
#include "cluster/log_view.hpp"
#include "disk.hpp"
#include "memory_broker.hpp"
#include "model.hpp"
#include "task/checkpoint.hpp"

namespace weir::simulation {

using detail::TaskId;

/// Watches the broker and the disks, and checks the invariants of docs/protocol.md as things
/// happen.
class Audit final : public BrokerObserver {
 public:
  Audit(detail::Guarantee guarantee, Duration session_timeout)
      : guarantee_{guarantee}, session_timeout_{session_timeout} {}

  void on_record(const TopicPartition& place, const LoggedRecord& record, Sender sender) override;
  void on_offsets(const broker::CommittedOffsets& offsets, Sender sender) override;
  void on_disk_write(TaskId task, const Disk::Files& files);
  void on_trimmed(const TopicPartition& place, std::int64_t start) override;
  void on_coordination_log_deleted();

  /// Keeps the first.
  void fail(const std::string& violation);
  [[nodiscard]] const std::string& violation() const { return violation_; }

  [[nodiscard]] const History& history() const { return history_; }
  /// How often a process was dropped before the group could have missed it, and how many plans had
  /// several versions.
  [[nodiscard]] std::int64_t suspects() const { return suspects_; }
  [[nodiscard]] std::int64_t mixed_plans() const { return mixed_plans_; }
  /// How many records of early output were still on their way when their task moved.
  [[nodiscard]] std::int64_t stale_output() const { return stale_output_; }
  /// Empty unless the last commit was within a reshard.
  [[nodiscard]] auto reshard_phase() const { return reshard_phase_; }
  /// The last that came into force. Null before the first.
  [[nodiscard]] const detail::cluster::SharedPlan& plan() const { return plan_; }
  /// Records that are only claimed do not count.
  [[nodiscard]] std::int64_t processed(const TopicPartition& place) const {
    return processed_.contains(place) ? processed_.at(place) : 0;
  }

  Action on_reshard_commit;

 private:
  void on_pack(const TopicPartition& place, const LoggedRecord& record);
  void on_coordination_record(const LoggedRecord& record);
  /// `place` is one that a task reads, or its changelog.
  void check_owner(const TopicPartition& place, Sender sender, bool is_fenced);
  void check_offset(const TopicPartition& place, const detail::InputPosition& position);
  void check_versions(const detail::cluster::Plan& next);
  void count_suspects(const detail::cluster::Plan& next);

  detail::Guarantee guarantee_;
  Duration session_timeout_;
  std::int64_t suspects_ = 0;
  std::int64_t mixed_plans_ = 0;
  std::int64_t stale_output_ = 0;
  std::optional<detail::ReshardMark::Phase> reshard_phase_;
  std::int64_t reshards_ = 0;
  Host& host_ = scheduler().add_host("log");
  std::string violation_;
  History history_;
  detail::cluster::LogView log_;
  detail::cluster::SharedPlan plan_;
  std::set<detail::cluster::Incarnation> of_lost_logs_;
  std::map<TopicPartition, detail::InputPosition> committed_;
  /// Where each payer's last payment went.
  std::map<std::string, TopicPartition> payer_partitions_;
  broker::Offsets processed_;
  /// How far each changelog is covered by a commit.
  broker::Offsets committed_ends_;
};

}  // namespace weir::simulation

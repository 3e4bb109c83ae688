#pragma once

#include "base/guarantee.hpp"
#include "cluster/log_view.hpp"
#include "disk.hpp"
#include "memory_broker.hpp"
#include "model.hpp"

namespace weir::simulation {

using detail::TaskId;

/// Watches the broker and the disks, and checks the invariants of docs/protocol.md as things
/// happen.
class Audit final : public BrokerObserver {
 public:
  explicit Audit(detail::Guarantee guarantee) : guarantee_{guarantee} {}

  void on_record(const TopicPartition& place, const LoggedRecord& record, Sender sender) override;
  void on_offsets(const broker::CommittedOffsets& offsets, Sender sender) override;
  [[nodiscard]] std::int64_t cleanable_end(const TopicPartition& place) const override;
  void on_disk_write(TaskId task, const Disk::Files& files);
  void on_coordination_log_deleted();

  /// Keeps the first.
  void fail(const std::string& violation);
  [[nodiscard]] const std::string& violation() const { return violation_; }

  [[nodiscard]] const History& history() const { return history_; }
  /// The last that came into force. Null before the first.
  [[nodiscard]] const detail::cluster::SharedPlan& plan() const { return plan_; }
  [[nodiscard]] std::int64_t committed(const TopicPartition& place) const {
    return committed_.contains(place) ? committed_.at(place) : 0;
  }

 private:
  void on_coordination_record(const LoggedRecord& record);
  void check_owner(TaskId task, Sender sender, bool affects_state);

  detail::Guarantee guarantee_;
  Host& host_ = scheduler().add_host("log");
  std::string violation_;
  History history_;
  detail::cluster::LogView log_;
  detail::cluster::SharedPlan plan_;
  std::set<detail::cluster::Incarnation> of_lost_logs_;
  std::map<std::int32_t, Sender> last_window_writers_;
  broker::Offsets committed_;
  /// How far each changelog is covered by a commit.
  broker::Offsets committed_ends_;
};

}  // namespace weir::simulation

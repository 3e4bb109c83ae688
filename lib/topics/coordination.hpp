#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cluster/member.hpp"
#include "cluster/supervisor.hpp"
#include "replica/purge_list.hpp"
#include "topics/election.hpp"
#include "topics/tail_reader.hpp"
#include "topology/partitioning.hpp"

namespace weir::detail {

/// The part of the coordinator that carries out the cluster protocol's decisions on Kafka.
class Coordination final : private cluster::MemberEffects {
 public:
  /// The rest of the process, as far as the protocol concerns it.
  struct Process {
    cluster::Supervisor& supervisor;
    PurgeList& purge_list;
    const std::atomic<bool>& has_stopped;
    std::int64_t state_directory;
    std::function<std::map<TaskId, cluster::Copy>()> copies;
    std::function<void()> wake;
  };

  /// Joins the group and starts the first incarnation.
  Coordination(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
               const broker::AsyncCalls& calls, const Partitioning& partitioning, Process process);

  [[nodiscard]] cluster::Member& member() { return member_; }
  /// Some process's reason for stopping the application.
  [[nodiscard]] const std::optional<std::string>& halt_reason() const { return halt_reason_; }
  void set_partitioning(const Partitioning& partitioning);
  /// Whether the plan names a partition that this process has not seen yet, or the log may be gone.
  [[nodiscard]] bool is_behind_on_topics() const {
    return is_behind_on_partitions_ || steady_now() - last_refusal_ < std::chrono::seconds{2};
  }

  /// Takes in what has come from the group and the log, and acts on it. Gives when to call it next.
  Instant step();
  void send(Heartbeat heartbeat) {
    write(heartbeats_, cluster::SentHeartbeat{member_.incarnation(), std::move(heartbeat)});
  }
  void send(cluster::Digest digest) { append(std::move(digest)); }
  void halt_application(const std::string& reason);
  /// Leaves the group. With `is_clean`, first tells the others that nothing needs fencing.
  void leave(bool is_clean);

 private:
  struct SentPulse {
    std::int64_t sequence;
    /// The producer raises it once the pulse is written.
    std::int64_t end = 0;
  };

  void append(cluster::LogRecord record) override { write(log_, record); }
  void send_pulse(const cluster::Pulse& pulse) override;
  void find_log_end(std::int64_t round) override;
  void describe_group(std::int64_t round) override;
  void fence(cluster::Incarnation incarnation) override;
  void trim_log(std::int64_t offset) override { process_.purge_list.add(log_, offset); }
  std::int64_t random_id() override { return detail::random_id(); }
  void assign(const cluster::TaskSet& active, const cluster::TaskSet& standby) override;
  void begin_incarnation(cluster::Incarnation next, std::string_view why) override;
  void read_log_again(std::optional<std::int64_t> offset) override;
  void halt(const std::string& reason) override { halt_reason_ = halt_reason_.value_or(reason); }
  void on_suspect(const cluster::Process& process) override;
  [[nodiscard]] cluster::TaskSet held() const override { return process_.supervisor.held(); }
  [[nodiscard]] std::map<TaskId, cluster::Copy> copies() const override {
    return process_.copies();
  }

  template <class Job, class Then>
  void ask_for_leader(Job job, Then then);
  void open_producer();
  void open_reader();
  void read_log();
  void read_heartbeats();
  void poll_producer();
  void write(const TopicPartition& place, const cluster::LogRecord& record,
             std::int64_t* end = nullptr);
  void say_what_is_awaited();

  const Config& config_;
  const Blueprint& blueprint_;
  broker::Clients& clients_;
  const broker::AsyncCalls& calls_;
  Process process_;
  TopicPartition log_;
  TopicPartition heartbeats_{config_.heartbeat_topic(), 0};
  cluster::Shape shape_;
  cluster::Member member_;
  Election election_;

  /// It outlasts the producer.
  std::deque<SentPulse> pulses_;
  Instant last_pulse_;
  std::unique_ptr<broker::Producer> producer_;
  TailReader heartbeat_reader_{clients_, heartbeats_, process_.wake};
  std::unique_ptr<broker::Reader> reader_;
  Pace reader_pace_;
  bool must_read_again_ = false;
  std::optional<std::int64_t> read_again_from_;
  cluster::TaskSet active_;
  cluster::TaskSet standby_;
  bool is_behind_on_partitions_ = false;
  Instant last_refusal_;
  std::optional<std::string> halt_reason_;
  /// Members of the group whose names are not those that Weir gives.
  std::vector<std::string> strangers_;
  std::set<cluster::Incarnation> being_fenced_;
  Throttle waiting_notice_{std::chrono::seconds{10}};
  Throttle log_warning_;
};

}  // namespace weir::detail

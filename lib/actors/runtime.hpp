#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "actors/clients.hpp"
#include "actors/committed_inputs.hpp"
#include "actors/messages.hpp"
#include "actors/roster.hpp"
#include "actors/topic_catalog.hpp"
#include "base/meter.hpp"
#include "base/tally.hpp"
#include "cluster/commit_failures.hpp"
#include "kafka/queries.hpp"
#include "state/state_directory.hpp"
#include "topology/blueprint.hpp"

namespace weir::detail {

/// Offsets before which internal topics hold nothing that is still needed.
class PurgeList {
 public:
  void add(const TopicPartition& place, std::int64_t offset) {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(known_[place], offset) != offset) waiting_[place] = offset;
  }

  [[nodiscard]] bool empty() {
    const std::scoped_lock lock{mutex_};
    return waiting_.empty();
  }

  /// For a purge that has failed.
  void put_back(const TopicPartition& place) {
    const std::scoped_lock lock{mutex_};
    if (known_.contains(place)) waiting_[place] = known_.at(place);
  }

  /// For a partition whose task has ended: by its next start, the topic may be another.
  void forget(const TopicPartition& place) {
    const std::scoped_lock lock{mutex_};
    known_.erase(place);
    waiting_.erase(place);
  }

  kafka::Offsets take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(waiting_, {});
  }

 private:
  std::mutex mutex_;
  kafka::Offsets known_;
  kafka::Offsets waiting_;
};

/// How long one blocking call to Kafka may hold an actor, before it reads its messages again.
inline constexpr Duration call_timeout{1000};
/// How long a new client may take for its handshakes, of up to ten round trips with each broker.
inline constexpr Duration connect_timeout{30'000};

/// What a process's actors share. The plain members are set before any actor that reads them
/// starts.
struct Runtime {
  Runtime(const Topology& topology, Config settings)
      : config{std::move(settings)}, blueprint{topology, config.application_id} {}

  /// The input partitions of one task.
  [[nodiscard]] std::vector<TopicPartition> inputs_of(TaskId task) const {
    std::vector<TopicPartition> inputs;
    for (const std::size_t source : blueprint.subtopology(task.subtopology).sources) {
      const std::string& topic = blueprint.topic(source);
      if (task.partition < topics.partitions(topic)) inputs.push_back({topic, task.partition});
    }
    return inputs;
  }

  [[nodiscard]] std::string transactional_id(std::int64_t incarnation) const {
    return fmt::format("{}-{:016x}", config.application_id, incarnation);
  }

  [[nodiscard]] std::vector<Metric> metrics(State state) const;

  const Config config;
  const Blueprint blueprint;
  Until until = Until::stopped;
  /// Under `Until::end_of_input`: where the topics that others write ended at the start.
  kafka::Offsets input_ends;
  std::unique_ptr<StateDirectory> directory;
  std::unique_ptr<Clients> clients;

  TopicCatalog topics;
  Tally tally;
  Meter meter;
  Roster roster;
  /// Sends a PartitionQuery to an endpoint and gives its PartitionAnswer, or throws TryAgain. Null
  /// unless HTTP is being served.
  using Forwarder =
      std::function<std::string(const std::string& endpoint, const std::string& query)>;
  std::atomic<std::shared_ptr<const Forwarder>> forwarder;
  PurgeList purge_list;
  CommittedInputs committed_inputs;
  /// Replicas that have stores, and so share the memory for gathering changes.
  std::atomic<std::size_t> local_copies = 0;
  /// For the writer, of which there is one at a time.
  CommitFailures commit_failures;
  std::atomic<bool> is_stop_requested = false;
  /// The coordinator has ended, so nobody waits for an errand.
  std::atomic<bool> has_stopped = false;
  /// Without transactions nothing fences a writer, so it writes only until then.
  std::atomic<Instant> lease_end = Instant::max();
};

}  // namespace weir::detail

#pragma once

#include <atomic>

#include "broker/clients.hpp"
#include "cluster/records.hpp"
#include "topics/topic_catalog.hpp"
#include "topics/topic_matches.hpp"
#include "topology/blueprint.hpp"
#include "weir/application.hpp"

namespace weir::detail {

using broker::call_timeout;
using broker::connect_timeout;

/// A process's clients, and what it knows of its topics. Safe to use from any thread once the
/// process has started up.
struct Connection {
  /// A source's one topic, or those that its pattern matches.
  [[nodiscard]] PartitionCounts topics_of(std::size_t source) const {
    if (blueprint.is_pattern(source)) return matches.of(source);
    const std::string& topic = blueprint.topic(source);
    return {{topic, topics.partitions(topic).value_or(0)}};
  }

  /// Each with its source.
  [[nodiscard]] std::map<TopicPartition, std::size_t> inputs_of(TaskId task) const {
    std::map<TopicPartition, std::size_t> inputs;
    for (const std::size_t source : blueprint.subtopology(task.subtopology).sources) {
      for (const auto& [topic, count] : topics_of(source)) {
        if (task.partition < count) inputs[{topic, task.partition}] = source;
      }
    }
    return inputs;
  }

  [[nodiscard]] std::string transactional_id(cluster::Incarnation incarnation) const {
    return fmt::format("{}-{:016x}", config.application_id, static_cast<std::int64_t>(incarnation));
  }

  /// Waits until a new producer can write. With transactions, that fences others of its id.
  void connect(broker::Producer& producer, bool is_transactional, Duration patience,
               const std::atomic<bool>& is_cancelled) const {
    const auto attempt = [&] {
      // Connects at once; otherwise librdkafka asks for its producer id only after a pause.
      producer.partition_count(config.coordination_topic());
      if (is_transactional) producer.init_transactions(call_timeout);
    };
    broker::retrying(patience, attempt, [&] { return is_cancelled.load(); });
  }

  const Config& config;
  const Blueprint& blueprint;
  std::unique_ptr<broker::Clients> clients = {};
  TopicCatalog topics = {};
  TopicMatches matches = {};
  /// The input partitions for which the group is known to have had an offset. Statuses carry them
  /// from process to process, and from one run to the next.
  Locked<decltype(cluster::Status::committed_inputs)> committed_inputs = {};
  Until until = Until::stopped;
  /// In a run to the end: where the topics that others write ended at the start.
  broker::Offsets input_ends = {};
  /// A process of an older release is running too, so all go by stream time.
  std::atomic<bool> ignores_watermarks = false;
  /// These two cut blocking calls short.
  std::atomic<bool> is_stop_requested = false;
  std::atomic<bool> has_stopped = false;
  /// Until then no leader can have found this process gone. A writer that might not be fenced waits
  /// or stops after it.
  std::atomic<Instant> lease_end = Instant::max();
  /// Nor can a standby have taken over. Queries and repairs, which nothing fences, stop after it.
  std::atomic<Instant> owner_until = Instant::max();
};

}  // namespace weir::detail

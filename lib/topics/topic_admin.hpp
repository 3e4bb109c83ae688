#pragma once

#include <atomic>

#include "broker/clients.hpp"
#include "manifest/manifest.hpp"
#include "topics/topic_catalog.hpp"

namespace weir::detail {

/// Thrown when a stop is asked for meanwhile.
struct SetupInterrupted : std::exception {};

/// These cut blocking calls short.
struct StopFlags {
  std::atomic<bool> is_requested = false;
  std::atomic<bool> has_stopped = false;
};

/// Finds, creates and watches an application's topics, and keeps the catalog up to date. It blocks,
/// and throws Error, or KafkaError where the broker stays out of reach. Safe to use from any
/// thread.
class TopicAdmin {
 public:
  /// To check creates nothing. Only a lasting run waits for a pattern's first topic.
  enum class Purpose { check, run_to_end, lasting_run };

  struct Review {
    /// Of the topics that are read by name.
    PartitionCounts inputs;
    /// All of the cluster's, if the topology has a pattern.
    PartitionCounts all;
    broker::TopicIds input_ids;
  };

  TopicAdmin(const Config& config, const Blueprint& blueprint, broker::Clients& clients,
             TopicCatalog& catalog, const StopFlags& stop)
      : config_{config}, blueprint_{blueprint}, clients_{clients}, catalog_{catalog}, stop_{stop} {}

  [[nodiscard]] const TopicCatalog& catalog() const { return catalog_; }

  /// For `startup.timeout.ms`.
  void await_broker();
  /// Waits until no process of an earlier release runs, and fences them. Gives the inputs that they
  /// have read, and tells the manifest.
  std::set<TopicPartition> await_earlier_release(Manifest& manifest);
  /// Repeats a call while its fault may pass, for as long as a start may take.
  void persist(const std::function<void()>& call);
  /// Finds the inputs and outputs, and creates or checks the internal topics. The `earlier` counts
  /// of sources take the place of the present ones.
  Partitioning set_up(Purpose purpose, const PartitionCounts& earlier = {});
  /// The coordination log and the manifest, unless they exist.
  void create_control_topics();
  /// Where the topics that only others write end now.
  broker::Offsets capture_input_ends();

  /// Gives present partition counts, and throws if a named input has been deleted. Also notes the
  /// outputs' counts and settings, and makes the coordination topic and the manifest again.
  Review review();
  /// Notes the new counts and matches. Gives the sub-topologies whose running tasks may have gained
  /// or lost an input.
  std::set<std::int32_t> adopt_changes(const Partitioning& before, const Partitioning& grown,
                                       Matches matches);

  /// The partition count of a topic that has been in use. Brokers may disagree for a moment, so it
  /// counts as deleted only after `startup.timeout.ms`. Then this throws PermanentError.
  std::int32_t require(broker::Client& client, const std::string& topic);
  std::int32_t require(const std::string& topic) { return require(clients_.admin(), topic); }
  /// Asks the broker again for a topic's settings.
  void describe(const std::string& topic);
  /// A sink may pick an output that is new, which the broker may create on demand.
  std::int32_t output_partitions(const std::string& topic);

 private:
  template <class Call>
  auto retry(Duration patience, const Call& call);
  template <class Call>
  auto retry(const Call& call);
  PartitionCounts await_topics(broker::Client& client, const std::set<std::string>& topics,
                               std::string_view role, Duration patience);
  PartitionCounts await_matches(bool is_patient);
  PartitionCounts find_outputs(const std::set<std::string>& topics);
  /// Creates it if it is missing.
  PartitionCounts find_late_topic();
  PartitionCounts find_used_repartitions();
  Config with_inputs_replication();
  bool fits_existing(const Partitioning& partitioning);
  bool is_taken_over(const Subtopology& part, const PartitionCounts& internal);
  void check_new_changelogs(const PartitionCounts& internal);

  const Config& config_;
  const Blueprint& blueprint_;
  broker::Clients& clients_;
  TopicCatalog& catalog_;
  const StopFlags& stop_;
};

}  // namespace weir::detail

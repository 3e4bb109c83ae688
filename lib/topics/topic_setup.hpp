#pragma once

#include "topics/connection.hpp"
#include "topology/partitioning.hpp"

// Blocking work on the application's topics. It throws Error, and KafkaError where the broker
// stays out of reach.

namespace weir::detail {

/// Thrown when a stop is asked for meanwhile.
struct SetupInterrupted : std::exception {};

/// Waits for a broker for `startup.timeout.ms`.
void await_broker(Connection& kafka);

enum class MissingTopics { create, leave };

/// Finds the inputs and outputs, creates or checks the internal topics, and fills the catalog.
Partitioning set_up_topics(Connection& kafka, MissingTopics missing_topics = MissingTopics::create);

struct TopicReview {
  /// Of the topics that are read by name.
  PartitionCounts inputs;
  /// All of the cluster's, if the topology has a pattern.
  PartitionCounts all;
};

/// Gives present partition counts, and throws if a named input has been deleted. Also notes the
/// outputs' counts and settings, and makes the coordination topic again if it has been deleted.
TopicReview review_topics(Connection& kafka);

/// Notes the new counts and matches. Gives the sub-topologies whose running tasks may have gained
/// or lost an input.
std::set<std::int32_t> adopt_changes(Connection& kafka, const Partitioning& before,
                                     const Partitioning& grown, Matches matches);

/// The partition count of a topic that has been in use. Brokers may disagree for a moment, so it
/// counts as deleted only after `startup.timeout.ms`. Then this throws PermanentError.
std::int32_t require_topic(Connection& kafka, broker::Client& client, const std::string& topic);

/// A sink may pick an output that is new, which the broker may create on demand.
std::int32_t output_partitions(Connection& kafka, const std::string& topic);

/// Where the topics that only others write end now.
broker::Offsets capture_input_ends(Connection& kafka);

}  // namespace weir::detail

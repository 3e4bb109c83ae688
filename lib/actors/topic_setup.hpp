#pragma once

#include "actors/runtime.hpp"
#include "topology/partitioning.hpp"

// Blocking work on the application's topics. It throws Error, and KafkaError where the broker
// stays out of reach.

namespace weir::detail {

/// Thrown when a stop is asked for meanwhile.
struct SetupInterrupted : std::exception {};

/// Finds the inputs and outputs, creates or checks the internal topics, and fills the catalog.
Partitioning set_up_topics(Runtime& runtime);

/// Gives the inputs' present partition counts, and throws if one has been deleted. Also notes the
/// outputs' counts and settings, and makes the coordination topic again if it has been deleted.
PartitionCounts review_topics(Runtime& runtime);

/// The partition count of a topic that has been in use. Brokers may disagree for a moment, so it
/// counts as deleted only after `startup.timeout.ms`. Then this throws PermanentError.
std::int32_t require_topic(Runtime& runtime, kafka::Handle& handle, const std::string& topic);

/// Notes an output that a sink has picked, which the broker may create on demand.
void find_picked_output(Runtime& runtime, const std::string& topic);

/// Where the topics that only others write end now.
kafka::Offsets capture_input_ends(Runtime& runtime);

}  // namespace weir::detail

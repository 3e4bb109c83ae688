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

/// Gives the inputs' present partition counts, without any that are missing. Also notes those of
/// the outputs, and makes the coordination topic again if it has been deleted.
PartitionCounts review_topics(Runtime& runtime);

/// Where the topics that only others write end now.
kafka::Offsets capture_input_ends(Runtime& runtime);

}  // namespace weir::detail

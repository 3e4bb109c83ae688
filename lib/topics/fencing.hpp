#pragma once

#include "topics/connection.hpp"

namespace weir::detail {

/// Aborts the open transaction of an id, and keeps its producer from another. It blocks, and throws
/// KafkaError.
void fence_producer(Connection& kafka, const std::string& id);

}  // namespace weir::detail

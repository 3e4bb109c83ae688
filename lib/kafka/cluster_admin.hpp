#pragma once

#include "kafka/admin.hpp"

// Calls that no running application makes. They block, and throw KafkaError.

namespace weir::detail::kafka {

/// A topic that is gone already is no error.
void delete_topics(AdminClient& admin, const std::vector<std::string>& topics, Duration timeout);
/// Gives the topic `count` partitions in all. One that has as many already is no error.
void add_partitions(AdminClient& admin, const std::string& topic, std::int32_t count,
                    Duration timeout);
std::set<std::string> list_groups(AdminClient& admin, Duration timeout);

}  // namespace weir::detail::kafka

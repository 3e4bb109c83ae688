#pragma once

#include "kafka/admin.hpp"

// Calls that no running application makes. They block, and throw KafkaError.

namespace weir::detail::kafka {

/// A topic that is gone already is no error.
void delete_topics(AdminClient& admin, const std::vector<std::string>& topics, Duration timeout);
/// Gives the topic `count` partitions in all. One that has as many already is no error.
void add_partitions(AdminClient& admin, const std::string& topic, std::int32_t count,
                    Duration timeout);
/// With their partition counts.
std::map<std::string, std::int32_t> list_topics(AdminClient& admin, Duration timeout);
std::set<std::string> list_groups(AdminClient& admin, Duration timeout);
/// Of the first record dated `time` or later, or else the end.
Offsets offsets_at(AdminClient& admin, const std::vector<TopicPartition>& places, Timestamp time,
                   Duration timeout);

}  // namespace weir::detail::kafka

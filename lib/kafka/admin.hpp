#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kafka/handle.hpp"
#include "kafka/queries.hpp"

// Blocking calls of Kafka's admin API. They throw KafkaError.

namespace weir::detail::kafka {

struct NewTopic {
  std::string name;
  std::int32_t partitions = 1;
  std::int32_t replication_factor = -1;
  Properties settings = {};
};

struct GroupDescription {
  /// Their client ids.
  std::set<std::string> members;
  /// False during a rebalance, and with no members.
  bool is_stable = false;
  /// Whether any member has a partition.
  bool has_assignment = false;
};

/// A topic that exists already is no error.
void create_topics(Handle& handle, const std::vector<NewTopic>& topics, Duration timeout);

/// A topic that is gone already is no error.
void delete_topics(Handle& handle, const std::vector<std::string>& topics, Duration timeout);
/// Leaves out the topics that this client may not describe.
std::map<std::string, Properties> describe_topics(Handle& handle,
                                                  const std::vector<std::string>& topics,
                                                  Duration timeout);

/// Gives the error of each partition for which it failed.
std::map<TopicPartition, KafkaError> delete_records(Handle& handle, const Offsets& before,
                                                    Duration timeout);

std::set<std::string> list_groups(Handle& handle, Duration timeout);
GroupDescription describe_group(Handle& handle, const std::string& group, Duration timeout);

}  // namespace weir::detail::kafka

#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/task_id.hpp"
#include "broker/errors.hpp"

namespace weir::detail::broker {

using Properties = std::map<std::string, std::string>;
using Offsets = std::map<TopicPartition, std::int64_t>;
using TopicIds = std::map<std::string, TopicId>;

enum class Edge { start, end };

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

/// A client remembers a topic as missing until it is itself asked about it again.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  /// Empty if there is no such topic. It blocks for up to `call_timeout`.
  virtual std::optional<std::int32_t> partition_count(const std::string& topic) = 0;
};

/// Safe to use from any thread.
class Admin : public Client {
 public:
  /// The ends include records that are not yet committed.
  virtual Offsets list_offsets(const std::vector<TopicPartition>& places, Edge edge,
                               Duration timeout) = 0;
  /// Of the first record dated `time` or later, or else the end.
  virtual Offsets offsets_at(const std::vector<TopicPartition>& places, Timestamp time,
                             Duration timeout) = 0;
  /// All that this client may describe, with their partition counts.
  virtual std::map<std::string, std::int32_t> list_topics(Duration timeout) = 0;
  /// Asks the broker each time. Leaves out the topics that do not exist.
  virtual TopicIds topic_ids(const std::vector<std::string>& topics, Duration timeout) = 0;
  /// The lowest among its partitions, or 0 if there is no such topic.
  virtual std::int32_t replication_factor(const std::string& topic, Duration timeout) = 0;
  /// Other settings stay as they are.
  virtual void alter_topic(const std::string& topic, const Properties& settings,
                           Duration timeout) = 0;
  /// A topic that exists already is no error.
  virtual void create_topics(const std::vector<NewTopic>& topics, Duration timeout) = 0;
  /// Fails as `create_topics` would, and creates nothing.
  virtual void validate_topics(const std::vector<NewTopic>& topics, Duration timeout) = 0;
  /// A topic that is gone already is no error.
  virtual void delete_topics(const std::vector<std::string>& topics, Duration timeout) = 0;
  /// This client's rights, such as "READ", on those topics for which the cluster tells them.
  virtual std::map<std::string, std::set<std::string>> rights_on(
      const std::vector<std::string>& topics, Duration timeout) = 0;
  /// Gives the topic `count` partitions in all. One that has as many already is no error.
  virtual void add_partitions(const std::string& topic, std::int32_t count, Duration timeout) = 0;
  /// Leaves out the topics that this client may not describe.
  virtual std::map<std::string, Properties> describe_topics(const std::vector<std::string>& topics,
                                                            Duration timeout) = 0;
  /// Gives the error of each partition for which it failed.
  virtual std::map<TopicPartition, KafkaError> delete_records(const Offsets& before,
                                                              Duration timeout) = 0;
  /// Whether the cluster has that request at all. It tries on the given topic, and deletes nothing.
  virtual bool has_delete_records(const std::string& topic, Duration timeout) = 0;
  /// With its offsets. A failure is ignored.
  virtual void try_to_delete_group(const std::string& group, Duration timeout) = 0;
  /// It blocks for a few seconds at most.
  virtual GroupDescription describe_group(const std::string& group) = 0;
};

}  // namespace weir::detail::broker

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/task_id.hpp"
#include "kafka/handle.hpp"

struct rd_kafka_queue_s;

namespace weir::detail::kafka {

struct CommittedOffset {
  std::int64_t offset = 0;
  std::string metadata;
};

using CommittedOffsets = std::map<TopicPartition, CommittedOffset>;

/// This process in the application's consumer group, which holds the offsets, notices the dead and
/// elects a leader. Joining, `poll` and `leave` are for one thread; the rest are for any.
class Group {
 public:
  struct Change {
    /// Whether the last assignment gave this member the topic's partition.
    bool is_leader = false;
  };

  Group(Properties properties, const std::string& id, Diagnostics& diagnostics);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  /// `wake` is called from one of librdkafka's threads when there is something to poll.
  void join(const std::string& topic, std::function<void()> wake);
  void join_again();
  /// Empty unless a rebalance has ended. Throws KafkaError if the group can never be joined.
  std::optional<Change> poll();
  /// False again from the start of each rebalance to its end.
  [[nodiscard]] bool has_joined() const { return has_joined_; }
  /// Whether joining was last refused because the members speak another protocol, as Java's do.
  [[nodiscard]] bool is_shut_out() const { return is_shut_out_; }
  void leave(Duration timeout);

  /// Waits out open transactions. Leaves out partitions that have no offset. Throws KafkaError.
  CommittedOffsets committed(const std::vector<TopicPartition>& partitions, Duration timeout);
  /// Throws KafkaError, after which the commit may or may not have happened.
  void commit(const CommittedOffsets& offsets, Duration timeout);

  /// Reads committed records.
  [[nodiscard]] Handle& handle() { return handle_; }

 private:
  std::string topic_;
  std::function<void()> wake_;
  std::optional<Change> change_;
  bool has_joined_ = false;
  bool is_shut_out_ = false;
  /// A member's requests queue up behind its JoinGroup, which can take a whole session timeout.
  Handle outsider_;
  Handle handle_;
  rd_kafka_queue_s* queue_ = nullptr;
};

}  // namespace weir::detail::kafka

#pragma once

#include "broker/admin.hpp"

namespace weir::detail::broker {

struct CommittedOffset {
  std::int64_t offset = 0;
  std::string metadata;

  friend bool operator==(const CommittedOffset&, const CommittedOffset&) = default;
};

using CommittedOffsets = std::map<TopicPartition, CommittedOffset>;

/// This process in the application's consumer group, which holds the offsets, notices the dead and
/// elects a leader. Joining, `poll` and `leave` are for one thread; the rest are for any.
class Group : public Client {
 public:
  struct Change {
    /// Whether the last assignment gave this member the topic's partition.
    bool is_leader = false;
  };

  /// `wake` is called, from any thread, when there is something to poll.
  virtual void join(const std::string& topic, std::function<void()> wake) = 0;
  virtual void join_again() = 0;
  /// Empty unless a rebalance has ended. Throws KafkaError if the group can never be joined.
  virtual std::optional<Change> poll() = 0;
  /// False again from the start of each rebalance to its end.
  [[nodiscard]] bool has_joined() const { return has_joined_; }
  /// Whether joining was last refused because the members speak another protocol, as Java's do.
  [[nodiscard]] bool is_shut_out() const { return is_shut_out_; }
  /// It lets go of `wake`, and does not throw.
  virtual void leave(Duration timeout) = 0;

  /// Waits out open transactions. Leaves out partitions that have no offset.
  virtual CommittedOffsets committed(const std::vector<TopicPartition>& places,
                                     Duration timeout) = 0;
  /// As `committed`, but waits for no transaction, and so may give the commit before the last.
  virtual CommittedOffsets committed_so_far(const std::vector<TopicPartition>& places,
                                            Duration timeout) = 0;
  /// In no transaction. The broker refuses it while the group has members.
  virtual void commit(const CommittedOffsets& offsets, Duration timeout) = 0;

 protected:
  bool has_joined_ = false;
  bool is_shut_out_ = false;
};

}  // namespace weir::detail::broker

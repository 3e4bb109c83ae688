#pragma once

#include "base/records.hpp"
#include "broker/group.hpp"
#include "group_coordinator.hpp"

namespace weir::simulation {

namespace broker = detail::broker;
using detail::TopicPartition;

/// Who sent something: a process's incarnation, `resharder`, or 0.
using Sender = std::int64_t;
inline constexpr Sender resharder = -1;

struct Message {
  std::optional<std::string> key;
  std::optional<std::string> value;
  Timestamp time;
  Headers headers = {};
};

struct Transaction {
  enum class State { open, committed, aborted };

  Sender sender = 0;
  State state = State::open;
  /// Once it has ended: one for each partition, and one for the offsets.
  std::size_t missing_markers = 0;
  /// The offsets of its records.
  std::map<TopicPartition, std::vector<std::int64_t>> records = {};
  std::string group = {};
  broker::CommittedOffsets offsets = {};
};

struct LoggedRecord : Message {
  std::int64_t offset;
  std::shared_ptr<Transaction> transaction;
  /// When the cleaner first found it to be a key's last record, and a tombstone.
  std::optional<Instant> cleaned_at = {};

  [[nodiscard]] bool is_aborted() const {
    return transaction && transaction->state == Transaction::State::aborted;
  }
};

struct Partition {
  [[nodiscard]] std::int64_t stable_end() const {
    return held_from.empty() ? end : *held_from.begin();
  }
  /// The first record at or after an offset.
  [[nodiscard]] auto from(std::int64_t offset) const {
    return std::ranges::lower_bound(records, offset, {},
                                    [](const auto& each) { return each->offset; });
  }

  std::int64_t start = 0;
  std::int64_t end = 0;
  std::deque<std::shared_ptr<LoggedRecord>> records;
  /// The first offset of each transaction that has no marker.
  std::set<std::int64_t> held_from;
  /// Each is called once, at the next change.
  std::vector<Action> waiting_fetches;
};

/// What takes effect at the broker, as it does.
class BrokerObserver {
 public:
  virtual ~BrokerObserver() = default;
  virtual void on_record(const TopicPartition& place, const LoggedRecord& record,
                         Sender sender) = 0;
  virtual void on_offsets(const broker::CommittedOffsets& offsets, Sender sender) = 0;
  virtual void on_trimmed(const TopicPartition& /*place*/, std::int64_t /*start*/) {}
};

/// Kafka, as far as contract.cpp describes it. Functions that give an optional or a Verdict may ask
/// to be called again.
class MemoryBroker {
 public:
  enum class Verdict { done, later, refused };

  struct Topic {
    broker::Properties settings;
    std::vector<Partition> partitions;
    detail::TopicId id;
  };

  /// A transactional producer's session.
  struct Session {
    std::string id;
    std::int64_t epoch = 0;
  };

  /// Topics have `tombstone_life` unless they are created with another.
  explicit MemoryBroker(Duration tombstone_life, BrokerObserver* observer = nullptr);

  [[nodiscard]] Host& host() { return host_; }

  void create_topic(const broker::NewTopic& topic);
  void delete_topic(const std::string& name);
  /// These are null if there is none.
  [[nodiscard]] std::map<std::string, std::int32_t> partition_counts() const {
    std::map<std::string, std::int32_t> counts;
    for (const auto& [name, topic] : topics_)
      counts[name] = static_cast<std::int32_t>(topic.partitions.size());
    return counts;
  }
  Topic* find(const std::string& name);
  Partition* find(const TopicPartition& place);
  void delete_records(const TopicPartition& place, std::int64_t before);

  /// Gives the offset. The partition must exist, and a session must have been admitted.
  std::int64_t append(const TopicPartition& place, Message message, Sender sender = 0,
                      const Session* session = nullptr);

  std::optional<std::int64_t> init_transactions(const std::string& id, Duration timeout);
  /// Whether the session may add to its transaction now, which this opens if need be.
  Verdict admit(const Session& session, Sender sender);
  Verdict add_offsets(const Session& session, const std::string& group,
                      const broker::CommittedOffsets& offsets);
  Verdict commit_transaction(const Session& session);

  GroupCoordinator& group(const std::string& id);
  void commit_offsets(const std::string& group, const broker::CommittedOffsets& offsets,
                      Sender sender);
  broker::CommittedOffsets offsets(const std::string& group,
                                   const std::vector<TopicPartition>& places);
  std::optional<broker::CommittedOffsets> stable_offsets(const std::string& group,
                                                         const std::vector<TopicPartition>& places);

  /// Runs once, just before a transaction's offsets arrive.
  Action before_next_offsets;

 private:
  struct Producer {
    std::int64_t epoch = 0;
    Duration timeout{};
    /// Until it has its markers.
    std::shared_ptr<Transaction> transaction;
  };

  void end_transaction(const std::string& id, Transaction::State state);
  void write_marker(const std::string& id, Action take_effect);
  void clean();
  void compact(const TopicPartition& place, Duration tombstone_life);

  Host& host_;
  Duration tombstone_life_;
  BrokerObserver* observer_;
  std::map<std::string, Topic> topics_;
  std::int64_t topics_created_ = 0;
  std::map<std::string, Producer> producers_;
  std::map<std::string, GroupCoordinator> groups_;
  std::map<std::string, broker::CommittedOffsets> offsets_;
};

}  // namespace weir::simulation

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/records.hpp"
#include "kafka/group.hpp"
#include "kafka/handle.hpp"

struct rd_kafka_message_s;

namespace weir::detail::kafka {

/// A record that was not written. The broker refuses whole batches, so it may be blameless itself.
struct Refusal {
  /// A record can be at fault for the first three alone.
  enum class Cause { size, time, record, right, other };

  [[nodiscard]] bool may_be_records_fault() const { return cause <= Cause::record; }

  Cause cause = Cause::other;
  /// Starts with "cannot write to", unless a record may be at fault.
  std::string reason;
  std::string topic;
  std::int32_t partition = any_partition;
  std::optional<std::string> key;
  std::optional<std::string> value;
  Timestamp time;
  Headers headers;
};

/// An idempotent producer that partitions as Java's does. For one thread.
class Producer {
 public:
  using Topic = rd_kafka_topic_s*;

  /// With a `transactional_id`, call `init_transactions` first.
  Producer(Properties properties, Diagnostics& diagnostics,
           const std::optional<std::string>& transactional_id = {});
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  /// Drops what has not been sent.
  ~Producer();

  [[nodiscard]] Topic topic(const std::string& name) { return handle_.topic(name); }
  [[nodiscard]] Handle& handle() { return handle_; }

  enum class Sent { taken, queue_is_full, partition_is_unknown };

  /// Copies the record, unless it must be sent again later. Once the record is acknowledged, `end`
  /// (if not null) is raised past its offset.
  Sent send(Topic topic, std::int32_t partition, const RecordBuffer::View& record,
            const Headers& headers, std::int64_t* end = nullptr);
  /// Takes in acknowledgements and refusals.
  void poll(Duration timeout);
  /// Whether every record has been acknowledged or refused.
  bool flush(Duration timeout);
  [[nodiscard]] bool has_refusals() const { return !refusals_.empty(); }
  std::vector<Refusal> take_refusals() { return std::exchange(refusals_, {}); }

  /// These throw KafkaError. After one that is not retriable, the producer is of no more use.
  void init_transactions(Duration timeout);
  void begin_transaction();
  void send_offsets(const CommittedOffsets& offsets, const std::string& group, Duration timeout);
  void commit_transaction(Duration timeout);
  /// Throws PermanentError if the open transaction has failed for good. Its records are only
  /// reported as purged. `action` says what they were for.
  void check_transaction_failure(std::string_view action);

 private:
  void on_delivery(const rd_kafka_message_s& message);
  void refuse(int code, Topic topic, std::int32_t partition, const RecordBuffer::View& record,
              Headers headers);

  std::vector<Refusal> refusals_;
  bool is_closing_ = false;
  Handle handle_;
};

/// A fault that no other producer would escape, such as a missing permission.
class PermanentError : public KafkaError {
 public:
  explicit PermanentError(const std::string& message) : KafkaError{message, false} {}
};

}  // namespace weir::detail::kafka

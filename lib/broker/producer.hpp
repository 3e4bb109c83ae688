#pragma once

#include "base/records.hpp"
#include "broker/group.hpp"

namespace weir::detail::broker {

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

/// An idempotent producer that partitions as Java's does. For one thread. Destroying it drops what
/// has not been sent.
class Producer : public Client {
 public:
  /// Each implementation has its own kind. It lasts as long as the producer.
  using Topic = void*;
  enum class Sent { taken, queue_is_full, partition_is_unknown };

  virtual Topic topic(const std::string& name) = 0;
  /// Copies the record, unless it must be sent again later. Once the record is acknowledged, `end`
  /// (if not null) is raised past its offset; but the answer to a repeated send can lack that.
  virtual Sent send(Topic topic, std::int32_t partition, const RecordBuffer::View& record,
                    const Headers& headers, std::int64_t* end) = 0;
  /// Takes in acknowledgements and refusals.
  virtual void poll(Duration timeout) = 0;
  /// Whether every record has been acknowledged or refused.
  virtual bool flush(Duration timeout) = 0;
  /// How many records have been acknowledged.
  [[nodiscard]] std::uint64_t acknowledged() const { return acknowledged_; }
  [[nodiscard]] bool has_refusals() const { return !refusals_.empty(); }
  std::vector<Refusal> take_refusals() { return std::exchange(refusals_, {}); }

  /// Fences every earlier producer of the same transactional id. After an error of these four that
  /// is not retriable, the producer is of no more use.
  virtual void init_transactions(Duration timeout) = 0;
  virtual void begin_transaction() = 0;
  virtual void send_offsets(const CommittedOffsets& offsets, const std::string& group,
                            Duration timeout) = 0;
  virtual void commit_transaction(Duration timeout) = 0;
  /// Throws PermanentError if the open transaction has failed for good. Its records are only
  /// reported as purged. `action` says what they were for.
  virtual void check_transaction_failure(std::string_view action) = 0;

 protected:
  std::vector<Refusal> refusals_;
  std::uint64_t acknowledged_ = 0;
};

}  // namespace weir::detail::broker

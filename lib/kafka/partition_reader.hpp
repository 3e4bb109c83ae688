#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/clock.hpp"
#include "base/records.hpp"
#include "base/task_id.hpp"
#include "kafka/consumer.hpp"

struct rd_kafka_message_s;

namespace weir::detail::kafka {

/// One partition's records, through a queue of its own: not polling is the back-pressure. A
/// consumer can have only one reader of a partition at a time.
class PartitionReader {
 public:
  /// What to do at a batch that fails its checksum.
  struct OnDamage {
    bool is_skipped;
    /// The setting that would have it skipped, if there is one.
    std::string_view setting;
  };

  /// `wake` is called from one of librdkafka's threads when the queue stops being empty.
  PartitionReader(Consumer& consumer, TopicPartition place, std::int64_t offset,
                  std::function<void()> wake, OnDamage on_damage = {});
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  /// Never waits. Throws KafkaError for a fault that will not pass.
  InputBatch poll(std::size_t limit);

  /// The offset after all that was polled, and after any markers and gaps that end the partition.
  [[nodiscard]] std::int64_t position() const { return position_; }
  /// How far the broker last said that it is ahead. Empty until it has said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  /// Whether the last poll emptied the queue, so that `wake` will tell of more.
  [[nodiscard]] bool is_drained() const { return is_drained_; }
  /// The position is outside the log, and the reader has stopped.
  [[nodiscard]] bool is_out_of_range() const { return is_out_of_range_; }
  /// Then, if librdkafka has seen the log cut back: the offset from which it holds other records.
  [[nodiscard]] std::optional<std::int64_t> truncated_at() const { return truncated_at_; }
  [[nodiscard]] const TopicPartition& place() const { return place_; }

 private:
  struct Fetcher;

  /// librdkafka tells where a corrupt batch starts, and cannot get past it. So its end is found by
  /// bisection: a fetch from any offset in it meets the same fault.
  struct CorruptBatch {
    [[nodiscard]] std::int64_t middle() const { return inside + ((beyond - inside) / 2); }

    std::int64_t start;
    std::int64_t inside;
    std::int64_t beyond;
  };

  void fetch_in(Consumer::Lane lane);
  [[nodiscard]] std::int64_t high_watermark() const;
  /// Takes the first answer to a fetch from the middle of what may be the corrupt batch.
  void narrow_corrupt_batch(const rd_kafka_message_s& message);
  void fetch_past_corrupt_batch();
  void on_error(const rd_kafka_message_s& message);
  /// These two change lanes, when the reader has fallen far behind and when it has caught up.
  void note_progress(std::size_t records, std::size_t bytes);
  void note_calm();
  void nudge_if_room(std::size_t waiting, std::size_t taken, std::size_t bytes);

  Consumer& consumer_;
  TopicPartition place_;
  std::function<void()> wake_;
  OnDamage on_damage_;
  std::unique_ptr<Fetcher> fetcher_;
  std::int64_t position_;
  Instant far_behind_at_;
  bool has_read_ = false;
  bool is_at_end_ = false;
  bool is_drained_ = false;
  bool is_out_of_range_ = false;
  std::optional<std::int64_t> truncated_at_;
  std::optional<CorruptBatch> corrupt_;
  /// After each corrupt batch, librdkafka may read garbage as an offset, fetch from there, and tell
  /// a later fetcher that it is out of range. So that many such reports are put to the test.
  int doubtful_reports_ = 0;
  std::size_t last_taken_ = 0;
  std::size_t bytes_since_nudge_ = 0;
  bool was_full_ = false;
  Throttle warning_;
};

}  // namespace weir::detail::kafka

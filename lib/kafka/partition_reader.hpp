#pragma once

#include "kafka/consumer.hpp"

struct rd_kafka_message_s;

namespace weir::detail::kafka {

class PartitionReader final : public Reader {
 public:
  PartitionReader(ConsumerClient& consumer, TopicPartition place, std::int64_t offset,
                  std::function<void()> wake, OnDamage on_damage);
  ~PartitionReader() override;

  InputBatch poll(std::size_t limit) override;
  [[nodiscard]] std::optional<std::int64_t> lag() const override;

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

  void fetch_in(ConsumerClient::Lane lane);
  void change_lane(ConsumerClient::Lane lane, std::string_view why);
  [[nodiscard]] std::int64_t high_watermark() const;
  /// Takes the first answer to a fetch from the middle of what may be the corrupt batch.
  void narrow_corrupt_batch(const rd_kafka_message_s& message);
  void fetch_past_corrupt_batch();
  bool doubts(const rd_kafka_message_s& report);
  void on_error(const rd_kafka_message_s& message);
  /// These two change lanes, when the reader has fallen far behind and when it has caught up.
  void note_progress(std::size_t records, std::size_t bytes);
  void note_calm();

  ConsumerClient& consumer_;
  TopicPartition place_;
  std::function<void()> wake_;
  OnDamage on_damage_;
  std::unique_ptr<Fetcher> fetcher_;
  Instant far_behind_at_;
  bool has_read_ = false;
  bool is_at_end_ = false;
  std::optional<CorruptBatch> corrupt_;
  /// librdkafka can tell a fetcher that an earlier one's offset is out of range: that of the last
  /// reader, or garbage that it has read in a corrupt batch. Such reports are put to the test.
  bool may_inherit_report_ = true;
  int doubtful_reports_ = 0;
  Throttle warning_;
};

}  // namespace weir::detail::kafka

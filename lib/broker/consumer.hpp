#pragma once

#include "base/records.hpp"
#include "broker/admin.hpp"

namespace weir::detail::broker {

/// One partition's records, through a queue of its own: not polling is the back-pressure.
class Reader {
 public:
  explicit Reader(std::int64_t offset) : position_{offset} {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// Never waits. Throws KafkaError for a fault that will not pass.
  virtual InputBatch poll(std::size_t limit) = 0;
  /// How far the broker last said that it is ahead. Empty until it has said.
  [[nodiscard]] virtual std::optional<std::int64_t> lag() const = 0;
  /// An estimate, where records are packs.
  [[nodiscard]] virtual double rows_an_offset() const { return 1; }
  /// The offset after all that was polled, and after any markers and gaps that end the partition.
  [[nodiscard]] std::int64_t position() const { return position_; }
  /// Whether the last poll found the queue empty, so that `wake` will tell of more.
  [[nodiscard]] bool is_drained() const { return is_drained_; }
  /// The position is outside the log, and the reader has stopped.
  [[nodiscard]] bool is_out_of_range() const { return is_out_of_range_; }
  /// Then, if the log was seen to be cut back: the offset from which it holds other records.
  [[nodiscard]] std::optional<std::int64_t> truncated_at() const { return truncated_at_; }

 protected:
  std::int64_t position_;
  bool is_drained_ = false;
  bool is_out_of_range_ = false;
  std::optional<std::int64_t> truncated_at_;
};

/// What a reader does at a batch that fails its checksum.
struct OnDamage {
  bool is_skipped = false;
  /// The setting that would have it skipped, if there is one.
  std::string_view setting = {};
};

/// Reads partitions by hand, and belongs to no group. It must outlive its readers, and can have
/// only one of a partition at a time.
class Consumer {
 public:
  virtual ~Consumer() = default;
  /// `wake` is called, from any thread, when the reader's queue stops being empty.
  virtual std::unique_ptr<Reader> read(const TopicPartition& place, std::int64_t offset,
                                       std::function<void()> wake, OnDamage on_damage) = 0;
  /// For one that reads committed records, these are the last stable offsets.
  virtual Offsets readable_ends(const std::vector<TopicPartition>& places, Duration timeout) = 0;
  /// While this stays the same, no reader has passed to another topic of the same name. Empty if
  /// that cannot be known.
  [[nodiscard]] virtual std::optional<std::uint64_t> topic_epoch() const { return std::nullopt; }
};

}  // namespace weir::detail::broker

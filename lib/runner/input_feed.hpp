#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "broker/consumer.hpp"
#include "task/input_queue.hpp"

namespace weir::detail {

/// Moves one partition's records from Kafka to a task. Under at-most-once they wait here until
/// their offsets are committed.
class InputFeed {
 public:
  /// `open` gives a reader from an offset on. Records from `end` on are left unread.
  InputFeed(InputQueue& queue,
            const std::function<std::unique_ptr<broker::Reader>(std::int64_t)>& open,
            std::optional<std::int64_t> end, bool must_claim);

  /// Tops the queue up if it is empty, or awaits witnesses. True if there may be more to fetch at
  /// once.
  bool refill();
  /// Takes no more from Kafka.
  void stop() {
    lost_from_ = lost_from();
    if (reader_ && !end_) has_left_records_ = std::max(seen_end_, queue_.end()) > queue_.position();
    reader_.reset();
    queue_.set_finished();
  }
  /// Whether it was known to be behind when it stopped.
  [[nodiscard]] bool has_left_records() const { return has_left_records_; }
  /// Offsets that the task has yet to process, or an estimate of a repartition's rows. Empty until
  /// the broker has said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] bool is_far_behind() const { return reader_ && is_far_behind_; }
  /// If the log no longer holds the reader's place: the offset from which its records may be new.
  [[nodiscard]] std::optional<std::int64_t> lost_from() const {
    if (!reader_ || !reader_->is_out_of_range()) return lost_from_;
    return reader_->truncated_at().value_or(0);
  }

  [[nodiscard]] bool wants_claim() const { return !unclaimed_.empty(); }
  /// The offset to commit before the waiting records may be processed.
  std::int64_t claim();
  void on_claimed();
  /// No commit may go below this.
  [[nodiscard]] std::int64_t claimed_offset() const { return claimed_offset_; }
  [[nodiscard]] bool has_claimed_input() const { return queue_.position() < claimed_offset_; }
  void on_sealed() { sealed_offset_ = queue_.position(); }
  [[nodiscard]] bool is_claim_past_seal() const { return claimed_offset_ > sealed_offset_; }

  [[nodiscard]] InputQueue& queue() const { return queue_; }

 private:
  InputBatch poll();
  void describe_rest();

  InputQueue& queue_;
  bool must_claim_;
  std::optional<std::int64_t> end_;
  std::unique_ptr<broker::Reader> reader_;
  std::optional<std::int64_t> lost_from_;
  std::vector<InputBatch> unclaimed_;
  std::vector<InputBatch> claiming_;
  std::int64_t claimed_offset_ = 0;
  std::int64_t sealed_offset_ = 0;
  /// The reader forgets the end of a topic that has been deleted.
  mutable std::int64_t seen_end_ = 0;
  bool is_far_behind_ = false;
  std::uint32_t refills_ = 0;
  bool has_left_records_ = false;
};

}  // namespace weir::detail

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "task/input_queue.hpp"
#include "topics/connection.hpp"

namespace weir::detail {

/// Moves one partition's records from Kafka to a task. Under at-most-once they wait here until
/// their offsets are committed.
class InputFeed {
 public:
  InputFeed(Connection& kafka, InputQueue& queue, std::int32_t partition,
            std::function<void()> wake);

  /// Tops the queue up if it is empty. True if there may be more to fetch at once.
  bool refill();
  /// Takes no more from Kafka.
  void stop() { reader_.reset(); }
  /// Offsets that the task has yet to process. Empty until the broker has said.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  /// If the log no longer holds the reader's place: the offset from which its records may be new.
  [[nodiscard]] std::optional<std::int64_t> lost_place() const {
    if (!reader_ || !reader_->is_out_of_range()) return std::nullopt;
    return reader_->truncated_at().value_or(0);
  }

  [[nodiscard]] bool wants_claim() const { return !unclaimed_.empty(); }
  /// The offset to commit before the waiting records may be processed.
  std::int64_t claim();
  void on_claimed();
  /// No commit may go below this.
  [[nodiscard]] std::int64_t claimed_offset() const { return claimed_offset_; }

  [[nodiscard]] InputQueue& queue() const { return queue_; }

 private:
  InputBatch poll();
  void describe_rest();

  InputQueue& queue_;
  bool must_claim_;
  std::optional<std::int64_t> end_;
  std::unique_ptr<broker::Reader> reader_;
  std::deque<InputBatch> unclaimed_;
  std::deque<InputBatch> claiming_;
  std::int64_t claimed_offset_ = 0;
};

}  // namespace weir::detail

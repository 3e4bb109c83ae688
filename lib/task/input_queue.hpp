#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>

#include "base/records.hpp"
#include "base/row_number.hpp"
#include "state/value_box.hpp"
#include "task/checkpoint.hpp"
#include "time/input_watermark.hpp"
#include "time/strays.hpp"
#include "weir/detail/graph.hpp"

namespace weir::detail {

class KeyGuard;

/// The records of one input partition that a task has been given and not yet processed. The first
/// is decoded ahead, since its time decides which input goes next.
class InputQueue {
 public:
  InputQueue(std::size_t node, const NodeSpec& source, std::string topic, std::int32_t partition,
             const InputPosition& start, InputWatermark watermark, Duration least_leap = {});

  void add(InputBatch batch);
  /// Says that the partition holds no further records before `offset`, only markers and gaps.
  void skip_to(std::int64_t offset) { end_ = std::max(end_, offset); }
  /// Whether the broker is known to have nothing more just now.
  void set_caught_up(bool is_caught_up);
  /// For a queue that takes all partitions of its topic, one batch at a time.
  void set_partition(std::int32_t partition) { origin_.partition = partition; }
  /// For a task that processes them in another order than that of their offsets.
  void lose_offset_order() { origin_.is_stable = false; }
  /// No more records will come, so nobody waits for any.
  void set_finished() { is_finished_ = true; }

  /// For a queue that will be given further records when its first `awaits_witnesses`.
  void offer_witnesses() { can_ask_ = true; }
  [[nodiscard]] bool awaits_witnesses() const { return awaits_witnesses_ && !is_finished_; }
  /// The broker has none just now.
  void on_no_witnesses() {
    awaits_witnesses_ = false;
    has_asked_ = true;
  }

  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] std::size_t batch_count() const { return batches_.size(); }
  [[nodiscard]] bool is_caught_up() const { return is_caught_up_ || is_finished_; }
  /// For an empty queue: until when the task's other inputs must wait for it.
  Timestamp wait_until(Duration max_idle, Timestamp now);

  /// For an empty queue: the task's other inputs must not go past this time.
  [[nodiscard]] Timestamp awaited_time() const {
    const bool is_awaited = !is_finished_ && watermark_.is_backlog_coming(end_);
    return is_awaited ? watermark_.time() : Timestamp::max();
  }

  [[nodiscard]] InputWatermark& watermark() { return watermark_; }
  [[nodiscard]] const InputWatermark& watermark() const { return watermark_; }
  void take_up_news() {
    if (!watermark_.has_pending_news()) return;
    // A broadcast's record must be taken before its time lets any other go on, and a row says
    // nothing of the rest of its pack.
    const bool is_telling = has_head_ && !source_.is_broadcast && front().index < 0;
    watermark_.on_position(position(), is_telling ? head_time() : no_time);
  }

  [[nodiscard]] InputRecord& front() { return batches_.front().records[next_]; }
  [[nodiscard]] std::size_t place_in_batch() const { return next_; }
  /// The records that follow the first in its batch.
  [[nodiscard]] std::span<const InputRecord> upcoming() const {
    return std::span{batches_.front().records}.subspan(next_ + 1);
  }
  /// Throws whatever the serdes throw.
  void decode();
  /// The decoded first record's time, which is negative only under `TimeOf::record_or_skip`. Throws
  /// SerdeError if it has none, and whatever the user's function throws.
  [[nodiscard]] Timestamp extract_time(const std::function<Timestamp()>& wall_clock) const;
  /// Whether the decoded first record may raise time to its own. Empty while it `awaits_witnesses`.
  /// `wall` gives nothing if the time of day is unknown.
  std::optional<Credit> judge(Timestamp time, const auto& wall) {
    if (!watermark_.source().is_foreign()) return headers_.empty() ? Credit::believed : take_mark();
    if (!judge_.is_leap(time, reached()) || has_own_clock_) return Credit::believed;
    if (!find_witnesses()) return std::nullopt;
    return judge_.judge(time, reached(), witnesses_, wall());
  }
  void accept(Timestamp time, Credit credit = Credit::believed);
  [[nodiscard]] Credit credit() const { return credit_; }
  /// Where the first record stands among those of other inputs.
  [[nodiscard]] Timestamp head_time() const {
    return credit_ == Credit::believed ? head_.time : std::min(head_.time, watermark_.time());
  }
  [[nodiscard]] bool has_head() const { return has_head_; }
  [[nodiscard]] const ErasedRecord& head() const { return head_; }
  void pop();

  void raise_partition_time(Timestamp time) { partition_time_ = std::max(partition_time_, time); }
  [[nodiscard]] Timestamp partition_time() const { return partition_time_; }
  /// The next offset to process.
  [[nodiscard]] std::int64_t position() const {
    return empty() ? end_ : batches_.front().records[next_].offset;
  }
  /// That offset, and how many rows of its pack have been taken.
  [[nodiscard]] std::pair<std::int64_t, std::int32_t> place() const {
    if (empty()) return {end_, end_ == start_.first ? start_.second : 0};
    return {position(), std::max(batches_.front().records[next_].index, 0)};
  }
  [[nodiscard]] bool has_had_packs() const { return has_had_packs_; }

  /// The offset after all that it has been given.
  [[nodiscard]] std::int64_t end() const { return end_; }

  [[nodiscard]] std::size_t node() const { return node_; }
  [[nodiscard]] const NodeSpec& source() const { return source_; }
  [[nodiscard]] const std::string& topic() const { return topic_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// Null if no store relies on where its keys lie.
  KeyGuard* key_guard = nullptr;
  /// Whether its task takes its records in order of time.
  bool is_ordered = false;

 private:
  [[nodiscard]] Timestamp reached() const { return std::max(partition_time_, watermark_.time()); }
  Credit take_mark();
  bool find_witnesses();
  Timestamp time_of_witness(const InputRecord& record);

  std::size_t node_;
  const NodeSpec& source_;
  const std::string topic_;
  std::deque<InputBatch> batches_;
  std::size_t next_ = 0;
  std::int64_t end_;
  std::pair<std::int64_t, std::int32_t> start_;
  Timestamp partition_time_;
  InputWatermark watermark_;
  bool has_had_packs_;
  bool is_caught_up_ = false;
  bool is_finished_ = false;
  std::optional<Timestamp> idle_since_;

  ValueBox key_;
  ValueBox value_;
  Headers headers_;
  Origin origin_;
  ErasedRecord head_;
  bool has_head_ = false;
  Credit credit_ = Credit::believed;

  LeapJudge judge_;
  bool has_own_clock_ = source_.time == TimeOf::processing || source_.time == TimeOf::ingestion;
  /// The times of the records that follow the first, as far as a leap has needed them.
  std::deque<Timestamp> witnesses_;
  bool can_ask_ = false;
  bool has_asked_ = false;
  bool awaits_witnesses_ = false;
};

}  // namespace weir::detail

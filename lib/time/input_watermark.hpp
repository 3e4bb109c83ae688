#pragma once

#include <algorithm>
#include <deque>

#include "time/watermark_news.hpp"
#include "topology/time_graph.hpp"

namespace weir::detail {

/// The watermark of one input partition.
class InputWatermark {
 public:
  InputWatermark(const TimeGraph::Source& source, Timestamp committed)
      : source_{source}, time_{committed}, is_upstream_behind_{source.is_waited_for} {}

  [[nodiscard]] const Timestamp& time() const { return time_; }
  [[nodiscard]] const TimeGraph::Source& source() const { return source_; }
  void raise(Timestamp time) { time_ = std::max(time_, time); }

  /// The time of the next record, or one that the partition has reached without any.
  void on_own_time(Timestamp time) {
    if (follows_records_) raise(time);
  }
  /// For when records come out of their partitions' order.
  void ignore_own_time() { follows_records_ = false; }
  void on_news(const WatermarkNews::Input& news);
  /// Takes up the news that holds at `position`. `next` is the time of the record there, if known.
  void on_position(std::int64_t position, Timestamp next = no_time) {
    for (; !pending_.empty() && position >= pending_.front().end; pending_.pop_front())
      raise(pending_.front().watermark);
    // All that comes after that record is covered by the news.
    if (!pending_.empty() && position + 1 == pending_.front().end)
      raise(std::min(next, pending_.front().watermark));
  }
  [[nodiscard]] bool has_pending_news() const { return !pending_.empty(); }

  /// Whether an empty queue at `position` only means that those upstream have yet to catch up.
  [[nodiscard]] bool is_backlog_coming(std::int64_t position) const {
    return is_upstream_behind_ || position < backlog_end_;
  }

 private:
  const TimeGraph::Source& source_;
  Timestamp time_;
  std::deque<WatermarkNews::Input> pending_;
  bool is_upstream_behind_;
  bool follows_records_ = source_.writers.empty();
  std::int64_t backlog_end_ = 0;
};

}  // namespace weir::detail

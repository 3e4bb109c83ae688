#include "task/input_queue.hpp"

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/prefetch.hpp"

namespace weir::detail {

InputQueue::InputQueue(std::size_t node, const NodeSpec& source, std::string topic,
                       std::int32_t partition, const InputPosition& start, InputWatermark watermark)
    : node_{node},
      source_{source},
      topic_{std::move(topic)},
      end_{start.offset},
      partition_time_{start.partition_time},
      watermark_{std::move(watermark)},
      key_{*source.codecs.key},
      value_{*source.codecs.value},
      origin_{topic_, partition, -1, true} {}

void InputQueue::add(InputBatch batch) {
  if (batch.records.empty()) return;
  skip_to(batch.records.back().offset + 1);
  batches_.push_back(std::move(batch));
  idle_since_.reset();
}

void InputQueue::set_caught_up(bool is_caught_up) {
  is_caught_up_ = is_caught_up;
  if (!is_caught_up) idle_since_.reset();
}

Timestamp InputQueue::wait_until(Duration max_idle, Timestamp now) {
  if (is_finished_ || max_idle.count() < 0) return Timestamp::min();
  if (!is_caught_up_) return Timestamp::max();
  if (!idle_since_) idle_since_ = now;
  return max_idle.count() == 0 ? Timestamp::min() : *idle_since_ + max_idle;
}

void InputQueue::decode() {
  InputRecord& record = front();
  origin_.offset = record.offset;
  // Another thread has received the bytes, so they are in no cache of this one's.
  if (constexpr std::size_t look_ahead = 2; upcoming().size() > look_ahead) {
    const std::string_view soon = upcoming()[look_ahead].value.value_or("").substr(0, 512);
    for (std::size_t line = 0; line < soon.size(); line += 64) prefetch(soon.data() + line);
  }
  // A serde may take out the header that names a schema, which a dead letter must still have.
  if (!headers_.empty() || !record.headers.empty()) headers_ = record.headers;
  source_.codecs.key->decode(record.key, key_.get(), {topic_, true, &headers_});
  source_.codecs.value->decode(record.value, value_.get(), {topic_, false, &headers_});
  head_ = {key_.get(), value_.get(), record.time, &headers_, &origin_};
}

Timestamp InputQueue::extract_time(const std::function<Timestamp()>& wall_clock) const {
  if (source_.extract_time) {
    const Timestamp time = source_.extract_time(head_, partition_time_);
    if (time >= Timestamp{}) return time;
    throw SerdeError{
        fmt::format("its source's function gives it the negative time {}", millis(time))};
  }
  if (source_.time == TimeOf::processing) return wall_clock();
  if (source_.time == TimeOf::ingestion && !batches_.front().records[next_].has_append_time) {
    throw SerdeError{"ingestion time needs a topic with message.timestamp.type=LogAppendTime"};
  }
  if (head_.time >= Timestamp{} || source_.time == TimeOf::record_or_skip) return head_.time;
  if (source_.time == TimeOf::record_or_partition && partition_time_ != no_time) {
    return partition_time_;
  }
  throw SerdeError{
      fmt::format("the record has the negative time {}; choose another TimeOf for "
                  "its source, or a function that finds its time",
                  millis(head_.time))};
}

void InputQueue::accept(Timestamp time) {
  head_.time = time;
  has_head_ = true;
  watermark_.on_own_time(time);
}

void InputQueue::pop() {
  has_head_ = false;
  if (++next_ < batches_.front().records.size()) return;
  batches_.pop_front();
  next_ = 0;
}

}  // namespace weir::detail

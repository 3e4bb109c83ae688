#include "task/input_queue.hpp"

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/prefetch.hpp"
#include "base/stored_data_error.hpp"

namespace weir::detail {

InputQueue::InputQueue(std::size_t node, const NodeSpec& source, std::string topic,
                       std::int32_t partition, const InputPosition& start, InputWatermark watermark,
                       Duration least_leap)
    : node_{node},
      source_{source},
      topic_{std::move(topic)},
      end_{start.offset},
      start_{start.place()},
      partition_time_{start.partition_time},
      watermark_{std::move(watermark)},
      has_had_packs_{start.has_had_packs},
      key_{*source.codecs.key},
      value_{*source.codecs.value},
      origin_{topic_, partition, -1, true},
      judge_{least_leap} {}

void InputQueue::add(InputBatch batch) {
  if (end_ == start_.first && start_.second > 0) {
    for (InputRecord& row : batch.records) {
      if (row.offset != start_.first || row.index < 0) continue;
      const std::int32_t taken = std::clamp(start_.second - row.index, 0, row.copies);
      row.index += taken;
      row.copies -= taken;
    }
    std::erase_if(batch.records, [](const InputRecord& row) { return row.copies == 0; });
  }
  if (batch.records.empty()) return;
  skip_to(batch.records.back().offset + 1);
  batches_.push_back(std::move(batch));
  idle_since_.reset();
  has_asked_ = awaits_witnesses_ = false;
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
  has_had_packs_ = has_had_packs_ || record.index >= 0;
  origin_.offset =
      has_had_packs_ ? row_number(record.offset, std::max(record.index, 0)) : record.offset;
  // Another thread has received the bytes, so they are in no cache of this one's.
  if (constexpr std::size_t look_ahead = 2; record.index < 0 && upcoming().size() > look_ahead) {
    const std::string_view soon = upcoming()[look_ahead].value.value_or("").substr(0, 512);
    for (std::size_t line = 0; line < soon.size(); line += 64) prefetch(soon.data() + line);
  }
  // A serde may take out the header that names a schema, which a dead letter must still have.
  if (!headers_.empty() || !record.headers.empty()) headers_ = record.headers;
  source_.codecs.key->decode(record.key, key_.get(), {topic_, true, &headers_});
  if (const CompactForm* form = record.compact) {
    form->decode(record.value.value_or(""),
                 form->emplace != nullptr ? form->emplace(value_.get()) : value_.get());
  } else {
    source_.codecs.value->decode(record.value, value_.get(), {topic_, false, &headers_});
  }
  head_.key = key_.get();
  head_.value = value_.get();
  head_.time = record.time;
  head_.headers = &headers_;
  head_.origin = &origin_;
  head_.copies = record.copies;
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

Credit InputQueue::take_mark() {
  const auto marks =
      std::erase_if(headers_, [](const Header& header) { return header.name == stray_header; });
  return marks > 0 ? Credit::stray : Credit::believed;
}

bool InputQueue::find_witnesses() {
  std::size_t next = next_ + 1 + witnesses_.size();
  for (const InputBatch& batch : batches_) {
    for (; next < batch.records.size() && witnesses_.size() < LeapJudge::witnesses; ++next)
      witnesses_.push_back(time_of_witness(batch.records[next]));
    if (witnesses_.size() == LeapJudge::witnesses) return true;
    next -= batch.records.size();
  }
  awaits_witnesses_ = can_ask_ && !has_asked_;
  return !awaits_witnesses();
}

Timestamp InputQueue::time_of_witness(const InputRecord& record) {
  if (!source_.extract_time) return std::max(record.time, no_time);
  try {
    const ValueBox key{*source_.codecs.key};
    const ValueBox value{*source_.codecs.value};
    Headers headers = record.headers;
    const Origin origin{topic_, origin_.partition, record.offset, origin_.is_stable};
    source_.codecs.key->decode(record.key, key.get(), {topic_, true, &headers});
    source_.codecs.value->decode(record.value, value.get(), {topic_, false, &headers});
    const ErasedRecord decoded{key.get(), value.get(), record.time, &headers, &origin};
    return std::max(source_.extract_time(decoded, partition_time_), no_time);
  } catch (...) {
    // The error policy gets it in its turn.
    if (is_no_records_fault(std::current_exception())) throw;
    return no_time;
  }
}

void InputQueue::accept(Timestamp time, Credit credit) {
  head_.time = time;
  has_head_ = true;
  credit_ = credit;
  if (credit == Credit::believed) watermark_.on_own_time(time);
}

void InputQueue::pop() {
  has_head_ = false;
  if (!witnesses_.empty()) witnesses_.pop_front();
  if (++next_ < batches_.front().records.size()) return;
  batches_.pop_front();
  next_ = 0;
}

}  // namespace weir::detail

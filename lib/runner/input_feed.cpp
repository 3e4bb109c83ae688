#include "runner/input_feed.hpp"

#include <algorithm>
#include <cmath>

namespace weir::detail {
namespace {

/// Small enough to stay in the processor's cache between fetching and processing.
constexpr std::size_t records_a_batch = 512;
/// A crash under at-most-once loses up to two claims of this size.
constexpr std::size_t batches_a_claim = 16;
constexpr std::int64_t far_behind = 100'000;

}  // namespace

InputFeed::InputFeed(InputQueue& queue,
                     const std::function<std::unique_ptr<broker::Reader>(std::int64_t)>& open,
                     std::optional<std::int64_t> end, bool must_claim)
    : queue_{queue}, must_claim_{must_claim}, end_{end} {
  queue.offer_witnesses();
  end_&& queue.position() >= *end_ ? stop() : void(reader_ = open(queue.position()));
}

InputBatch InputFeed::poll() {
  InputBatch batch = reader_->poll(records_a_batch);
  if (end_)
    std::erase_if(batch.records, [&](const auto& record) { return record.offset >= *end_; });
  return batch;
}

bool InputFeed::refill() {
  if (!reader_ || (!queue_.empty() && !queue_.awaits_witnesses()) || !claiming_.empty())
    return false;
  if (!must_claim_) queue_.add(poll());
  while (must_claim_ && unclaimed_.size() < batches_a_claim) {
    InputBatch batch = poll();
    if (!batch.records.empty()) unclaimed_.push_back(std::move(batch));
    if (reader_->is_drained() || reader_->position() >= end_.value_or(INT64_MAX)) break;
  }
  if (!unclaimed_.empty()) {
    queue_.set_caught_up(false);
    return false;
  }
  describe_rest();
  return reader_ && !reader_->is_drained();
}

void InputFeed::describe_rest() {
  queue_.skip_to(std::min(reader_->position(), end_.value_or(INT64_MAX)));
  if (end_ && reader_->position() >= *end_) {
    stop();
  } else {
    if (refills_++ % 16 == 0 || (is_far_behind_ && reader_->is_drained()))
      is_far_behind_ = lag().value_or(0) > far_behind;
    // With records in hand the lag does not matter yet, and asking for it takes locks.
    queue_.set_caught_up(queue_.empty() && reader_->is_drained() && reader_->lag() == 0);
    if (queue_.awaits_witnesses() && reader_->is_drained() && reader_->lag().value_or(0) == 0)
      queue_.on_no_witnesses();
  }
}

std::optional<std::int64_t> InputFeed::lag() const {
  if (!reader_) return 0;
  const auto unfetched = reader_->lag();
  if (!unfetched) return std::nullopt;
  seen_end_ = std::max(seen_end_, *unfetched + reader_->position());
  const auto offsets = static_cast<double>(*unfetched + reader_->position() - queue_.position());
  return static_cast<std::int64_t>(std::ceil(offsets * reader_->rows_an_offset()));
}

std::int64_t InputFeed::claim() {
  if (!unclaimed_.empty()) claimed_offset_ = unclaimed_.back().records.back().offset + 1;
  claiming_ = std::exchange(unclaimed_, {});
  return claimed_offset_;
}

void InputFeed::on_claimed() {
  for (InputBatch& batch : std::exchange(claiming_, {})) queue_.add(std::move(batch));
}

}  // namespace weir::detail

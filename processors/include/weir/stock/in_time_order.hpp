#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "weir/detail/following.hpp"
#include "weir/detail/own_time.hpp"
#include "weir/detail/record_queue.hpp"
#include "weir/detail/store_topic.hpp"

namespace weir::stock {

/// Keeps each record until the watermark is `delay` past it, and so forwards them in order of time.
/// One that is further behind than that is late. Give it the name of its store.
template <class Key, class Value>
class InTimeOrder final : public Processor<Key, Value> {
 public:
  static constexpr bool goes_by_watermark = true;  ///< It has a schedule on the watermark.
  static constexpr bool takes_any_order = true;    ///< It compares times itself.
  /// @private Tells the topology that the processors after it get their records in order.
  static constexpr bool sorts_rows = true;

  Output<Key, Value> out;                   ///< The records in order.
  Output<Key, Value> late{may_be_unwired};  ///< The records that came too late to be sorted.

  /// The store holds the records that wait; the serdes encode them for it. If `delay` is empty, a
  /// record that is behind the watermark is not late, but goes on at once.
  InTimeOrder(ByteStore buffer, Serde<Key> key, Serde<Value> value, std::optional<Duration> delay)
      : queue_{buffer, std::move(key), std::move(value)},
        delay_{delay.value_or(Duration{0})},
        refuses_{delay.has_value()} {}

  void init(Context& context) override {
    context_ = &context;
    queue_.init(context, detail::changelog_of(context));
    forwarded_.init(context, std::string{context.name()} + ":time");
    context.merge_saved(std::string{context.name()} + ":time", std::ranges::max);
    schedule_ = context.schedule(Duration{1}, Clock::watermark);
    plan();
    context.at_end([this] {
      has_ended_ = true;
      plan();
    });
  }

  void process(const Record<Key, Value>& record) override {
    if (const Timestamp first = first_open(); record.time() < first) {
      if (!refuses_) return out.forward(record.key(), record.value());
      context_->drop_late(first - record.time(), "its delay");
      return late.forward(record.key(), record.value());
    }
    queue_.add(record);
    plan();
  }

  // Each call forwards the records of one time, so that timers downstream can fire between them.
  void punctuate(const Tick& /*tick*/) override {
    detail::only_follow_time(*context_);
    // The hold must first have risen to the earliest record.
    if (!is_due_ || !is_earliest_due()) return plan();
    queue_.take(queue_.earliest(), detail::rows_a_call,
                [&](const Key& key, const Value& value, Timestamp time, const Headers& headers) {
                  forwarded_.raise(time);
                  out.forward(key, value, time, headers);
                });
    has_ended_ = has_ended_ && queue_.earliest() != Timestamp::max();
    plan();
  }

 private:
  [[nodiscard]] Timestamp first_open() const {
    return std::max(context_->watermark() - delay_, forwarded_.get());
  }
  [[nodiscard]] bool is_earliest_due() const {
    return has_ended_ || queue_.earliest() <= context_->watermark() - delay_;
  }

  void plan() {
    const Timestamp earliest = queue_.earliest();
    const Timestamp watermark = context_->watermark();
    context_->hold_watermark(has_ended_ ? earliest : std::min(earliest, first_open()));
    is_due_ = is_earliest_due();
    schedule_.reschedule(is_due_ ? watermark : detail::plus(watermark, Duration{1}));
  }

  detail::RecordQueue<Key, Value> queue_;
  Duration delay_;
  bool refuses_;
  Context* context_ = nullptr;
  detail::SavedTime forwarded_;
  Schedule schedule_;
  bool is_due_ = false;
  bool has_ended_ = false;
};

}  // namespace weir::stock

#pragma once

#include <cstdint>
#include <optional>

#include "weir/detail/nulls.hpp"
#include "weir/detail/own_time.hpp"
#include "weir/detail/record_queue.hpp"
#include "weir/detail/row_finder.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/stock/join.hpp"

namespace weir::detail {

/// Joins each record with a table's row once `grace` has passed, so that the row may come later
/// than the record. One that is further behind is joined at once. Null values are dropped.
template <class Key, class Value, class Row, class Result>
class GraceJoin final : public Processor<Key, Value> {
 public:
  struct Plan {
    stock::JoinKind kind;
    stock::Joiner<Bare<Value>, Row, Result> joiner;
    Serde<Key> key;
    Serde<Value> value;
    Duration grace;
    /// Of a versioned table.
    std::optional<Duration> history;
  };

  static constexpr bool goes_by_watermark = true;
  static constexpr bool takes_any_order = true;
  static constexpr bool delays_rows = true;

  Output<Key, Result> out;

  GraceJoin(Plan plan, ByteStore buffer, RowFinder<Bare<Key>, Row> rows)
      : plan_{std::move(plan)}, queue_{buffer, plan_.key, plan_.value}, rows_{std::move(rows)} {}

  void init(Context& context) override {
    context_ = &context;
    queue_.init(context, changelog_of(context, "-buffer"));
    time_.init(context, [this] { return release(time_.get() - plan_.grace, rows_a_call); });
    if (plan_.history) last_chance_ = context.schedule(Duration{1}, Clock::watermark);
    release(no_time, 0);
    context.at_end([this] { release(Timestamp::max(), SIZE_MAX); });
  }

  void process(const Record<Key, Value>& record) override {
    if (unless_null(record.value()) == nullptr) return context_->drop("null value");
    if (unless_null(record.key()) == nullptr && plan_.kind == stock::JoinKind::inner)
      return context_->drop("null key");
    time_.raise(record.time());
    const Timestamp due = time_.get() - plan_.grace;
    if (record.time() < due)
      return join(record.key(), record.value(), record.time(), record.headers());
    queue_.add(record);
    release(due, SIZE_MAX);
  }

  /// The table is an input only so that the watermark waits for it.
  void on_row(const Record<Bare<Key>, std::optional<Row>>& /*row*/) {}

  /// While the stream is quiet the table goes on, and would forget the versions that are needed.
  void punctuate(const Tick& tick) override {
    release(tick.time - plan_.history.value_or(Duration{0}), rows_a_call);
  }

 private:
  void join(const Key& key, const Value& value, Timestamp time, const Headers& headers) {
    const Row* row = rows_.find(unless_null(key), time);
    if (row == nullptr && plan_.kind == stock::JoinKind::inner) return;
    out.forward(key, plan_.joiner(unless_null(value), row), time, headers);
  }

  bool release(Timestamp until, std::size_t limit) {
    const bool is_done =
        queue_.take(until, limit, [this](const auto&... record) { join(record...); });
    const Timestamp earliest = queue_.earliest();
    context_->hold_watermark(earliest);
    if (plan_.history) last_chance_.reschedule(plus(earliest, *plan_.history + Duration{1}));
    return is_done;
  }

  Plan plan_;
  RecordQueue<Key, Value> queue_;
  RowFinder<Bare<Key>, Row> rows_;
  Context* context_ = nullptr;
  OwnTime time_;
  Schedule last_chance_;
};

}  // namespace weir::detail

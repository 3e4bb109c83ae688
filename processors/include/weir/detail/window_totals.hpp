#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "weir/detail/emitter.hpp"
#include "weir/detail/own_time.hpp"
#include "weir/stock/windows.hpp"

namespace weir::detail {

/// What the aggregations over windows share: time, lateness and closing.
template <class InputKey, class Value, class Total, class Handle>
class WindowTotals : public Processor<InputKey, Value>,
                     public Emitter<Windowed<Bare<InputKey>>, Total> {
 public:
  using Group = Bare<InputKey>;
  using Totals = Handle;

  /// Each record that came too late for one or more of its windows, once.
  Output<InputKey, Value> late{may_be_unwired};

  void init(Context& context) final {
    this->init_emitter(context);
    if (this->emit() == Emit::at_commit) {
      context.before_commit([this] {
        this->forward_changed(totals_.changed(), [this](const auto& key) { return whole(key); });
      });
    }
    if (this->emit() != Emit::on_close) return time_.init(context);
    time_.init(context, [this] { return emit_closed(rows_a_call); });
    time_.resume();
    // Kafka Streams keeps the same number under the same name.
    emitted_.init(context, std::string{context.name()});
    close_up_to(emitted_.get());
    context.at_end([this] {
      close_up_to(forward_windows(first_open(emitted_.get()), Timestamp::max(), SIZE_MAX).closed);
    });
  }

  void process(const Record<InputKey, Value>& record) final {
    const Group* key = unless_null(record.key());
    if (key == nullptr) return this->context().drop("null key");
    if (unless_null(record.value()) == nullptr && (!shape_.takes_null || !aggregator_.initial)) {
      return this->context().drop("null value");
    }
    time_.raise(record.time());
    // First, because a write far ahead would expire them.
    emit_closed(SIZE_MAX);
    is_late_ = false;
    add(*key, record.value(), record.time());
    if (is_late_) late.forward(record.key(), record.value());
  }

 protected:
  struct Shape {
    /// How far the closing time is behind the processor's time.
    Duration delay;
    bool includes_end;
    bool takes_null;
    bool may_erase = false;
  };

  WindowTotals(Totals totals, Serde<Windowed<Group>> key,
               Aggregator<Group, Value, Total> aggregator, Emit emit, Shape shape)
      : Emitter<Windowed<Group>, Total>{emit, std::move(key), shape.may_erase},
        totals_{totals},
        aggregator_{with_initial(std::move(aggregator))},
        shape_{shape} {}

  virtual void add(const Group& key, const Value& value, Timestamp time) = 0;

  /// The first place in the store, a time window's start or a session's end, that is still open at
  /// that closing time. No later result is dated before it.
  [[nodiscard]] virtual Timestamp first_open(Timestamp closing) const = 0;
  /// A window store gives all windows one size.
  [[nodiscard]] virtual Timestamp end_of(Window stored) const { return stored.end; }

  /// A closed window is counted as a drop.
  bool admits(Window window) {
    const Timestamp closed_at = closing_time(window);
    const Timestamp now = std::max(time_.get() - shape_.delay, emitted());
    if (now < closed_at || closed_at == Timestamp::max()) return true;
    is_late_ = true;
    this->context().drop_late(now - closed_at + Duration{1});
    return false;
  }

  /// For a window store.
  void add_to(Window window, const Group& key, const Value& value) {
    if (!admits(window)) return;
    Timestamp time;
    const bool is_kept = totals_.update(key, window.start, [&](Total& total, Update& update) {
      this->note_previous(update.previous_time ? &total : nullptr);
      fold(aggregator_, total, !update.previous_time, key, value);
      time = update.time = std::max(update.time, update.previous_time.value_or(no_time));
      this->note_value(&total);
    });
    if (is_kept && this->is_listening()) this->publish({key, window}, time);
  }

  [[nodiscard]] Totals& totals() { return totals_; }
  [[nodiscard]] const Aggregator<Group, Value, Total>& aggregator() const { return aggregator_; }

 private:
  struct Forwarded {
    /// The closing time of the last window.
    Timestamp closed = no_time;
    bool is_all = true;
  };

  [[nodiscard]] Timestamp closing_time(Window window) const {
    return plus(window.end, Duration{shape_.includes_end ? 1 : 0});
  }
  [[nodiscard]] Timestamp emitted() const {
    return this->emit() == Emit::on_close ? emitted_.get() : no_time;
  }
  [[nodiscard]] Windowed<Group> whole(Windowed<Group> stored) const {
    stored.window.end = end_of(stored.window);
    return stored;
  }

  bool emit_closed(std::size_t limit) {
    const Timestamp closing = time_.get() - shape_.delay;
    if (this->emit() != Emit::on_close || closing <= emitted_.get()) return true;
    const Forwarded done =
        forward_windows(first_open(emitted_.get()), first_open(closing) - Duration{1}, limit);
    close_up_to(done.is_all ? closing : done.closed);
    return done.is_all;
  }

  /// Past `limit` rows, it stops once all that close together are out.
  Forwarded forward_windows(Timestamp from, Timestamp to, std::size_t limit) {
    Forwarded done;
    if (to < std::max(from, Timestamp{})) return done;
    std::size_t count = 0;
    for (const auto& row : totals_.fetch_all(std::max(from, Timestamp{}), to)) {
      const Windowed<Group> key = whole(row.key());
      const Timestamp closed_at = closing_time(key.window);
      if (count++ >= limit && closed_at > done.closed) return {done.closed, false};
      this->forward_final(key, row.value(), row.time());
      done.closed = closed_at;
    }
    return done;
  }

  void close_up_to(Timestamp closing) {
    emitted_.raise(closing);
    this->context().hold_watermark(first_open(emitted_.get()));
  }

  Totals totals_;
  Aggregator<Group, Value, Total> aggregator_;
  Shape shape_;
  OwnTime time_;
  /// The closing time up to which windows have been emitted.
  SavedTime emitted_;
  bool is_late_ = false;
};

}  // namespace weir::detail

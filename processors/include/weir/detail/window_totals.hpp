#pragma once

#include <algorithm>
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
    time_.init(context, [this] { emit_closed(); });
    if (this->emit() == Emit::at_commit) {
      context.before_commit([this] { this->forward_all(totals_.changed()); });
    } else if (this->emit() == Emit::on_close) {
      // Kafka Streams keeps the same number under the same name.
      emitted_.init(context, std::string{context.name()});
      if (emitted_.get() != no_time) time_.raise(emitted_.get() + shape_.delay);
      context.at_end([this] { this->forward_all(totals_.fetch_all(first_open(emitted_.get()))); });
    }
  }

  void process(const Record<InputKey, Value>& record) final {
    const Group* key = unless_null(record.key());
    if (key == nullptr) return this->context().drop("null key");
    if (unless_null(record.value()) == nullptr && (!shape_.takes_null || !aggregator_.initial)) {
      return this->context().drop("null value");
    }
    time_.raise(record.time());
    // First, because a write far ahead would expire them.
    emit_closed();
    is_late_ = false;
    add(*key, record.value(), record.time());
    if (is_late_) late.forward(record.key(), record.value());
  }

 protected:
  struct Shape {
    /// How far the closing time is behind the processor's time.
    Duration delay;
    /// A window is open while its place in the store is at most this far before the closing time.
    Duration reach;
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

  /// `place` is a time window's start, or a session's end. A closed one is counted as a drop.
  bool admits(Timestamp place) {
    const Timestamp first = first_open(time_.get() - shape_.delay);
    if (place >= first) return true;
    is_late_ = true;
    this->context().drop_late(first - place);
    return false;
  }

  [[nodiscard]] Totals& totals() { return totals_; }
  [[nodiscard]] const Aggregator<Group, Value, Total>& aggregator() const { return aggregator_; }

 private:
  [[nodiscard]] Timestamp first_open(Timestamp closing) const { return closing - shape_.reach; }

  void emit_closed() {
    const Timestamp closing = time_.get() - shape_.delay;
    if (this->emit() != Emit::on_close || closing <= emitted_.get()) return;
    const Timestamp from = std::max(first_open(emitted_.get()), Timestamp{});
    const Timestamp to = first_open(closing) - Duration{1};
    if (may_have_windows(from, to)) this->forward_all(totals_.fetch_all(from, to));
    emitted_.raise(closing);
  }

  /// Spares a scan where no window can lie.
  [[nodiscard]] virtual bool may_have_windows(Timestamp from, Timestamp to) const {
    return from <= to;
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

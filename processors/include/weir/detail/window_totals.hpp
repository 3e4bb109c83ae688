#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "weir/detail/emitter.hpp"
#include "weir/detail/window_closing.hpp"
#include "weir/detail/window_counts.hpp"
#include "weir/stock/windows.hpp"

namespace weir::detail {

/// What the aggregations over windows share.
template <class InputKey, class Value, class Total, class Handle>
class WindowTotals : public Processor<InputKey, Value>,
                     public Emitter<Windowed<Bare<InputKey>>, Total>,
                     protected WindowClosing {
 public:
  using Group = Bare<InputKey>;
  using Totals = Handle;

  /// Each record that came too late for one or more of its windows, once.
  Output<InputKey, Value> late{may_be_unwired};

  void init(Context& context) final {
    this->init_emitter(context);
    init_closing(context);
    if (!shares_slices() || !is_unseen_count(context)) return;
    counts_.emplace(context, [this](const Group& key, Window span, std::int64_t count) {
      add_count(key, span, count);
    });
  }

  void process(const Record<InputKey, Value>& record) final {
    const Group* key = unless_null(record.key());
    if (key == nullptr) return this->context().drop("null key");
    if (unless_null(record.value()) == nullptr && (!takes_null_ || !aggregator_.initial)) {
      return this->context().drop("null value");
    }
    begin_record(record.time());
    if (counts_ && count_ahead(*key, record.time())) return;
    add(*key, record.value(), record.time());
    if (is_late()) late.forward(record.key(), record.value());
  }

 protected:
  struct Shape {
    Duration delay;
    bool includes_end;
    bool takes_null;
    bool may_erase = false;
  };

  WindowTotals(Totals totals, Serde<Windowed<Group>> key,
               Aggregator<Group, Value, Total> aggregator, Emit emit, Shape shape)
      : Emitter<Windowed<Group>, Total>{emit, std::move(key), shape.may_erase},
        WindowClosing{emit, shape.delay, shape.includes_end},
        totals_{totals},
        aggregator_{with_initial(std::move(aggregator))},
        takes_null_{shape.takes_null} {}

  virtual void add(const Group& key, const Value& value, Timestamp time) = 0;

  // For windows whose counts can be taken ahead.
  [[nodiscard]] virtual bool shares_slices() const { return false; }
  /// The record's slice, and the watermark at which a window may close that it belongs in.
  [[nodiscard]] virtual std::pair<std::int64_t, Timestamp> slice_at(Timestamp /*time*/) {
    return {};
  }
  virtual void add_count(const Group& /*key*/, Window /*span*/, std::int64_t /*count*/) {}

  /// A window store gives all windows one size.
  [[nodiscard]] virtual Timestamp end_of(Window stored) const { return stored.end; }

  /// For a window store.
  void add_to(Window window, const Group& key, const Value& value) {
    change(window, key, [&](Total& total, Update& update) {
      fold(aggregator_, total, !update.previous_time, key, value);
    });
  }
  template <class Change>
  void change(Window window, const Group& key, const Change& apply) {
    if (!admits(window)) return;
    Timestamp time;
    const bool is_kept = totals_.update(key, window.start, [&](Total& total, Update& update) {
      this->note_previous(update.previous_time ? &total : nullptr);
      apply(total, update);
      time = update.time = std::max(update.time, update.previous_time.value_or(no_time));
      this->note_value(&total);
    });
    if (is_kept && this->is_listening()) this->publish({key, window}, time);
  }

  [[nodiscard]] Totals& totals() { return totals_; }
  [[nodiscard]] const Aggregator<Group, Value, Total>& aggregator() const { return aggregator_; }

 private:
  bool count_ahead(const Group& key, Timestamp time) {
    const auto [slice, due] = slice_at(time);
    if (may_have_closed(due)) {
      // A session is late only if it joins none that is open.
      if constexpr (!std::same_as<Handle, WindowStore<Group, Total>>) counts_->flush();
      return false;
    }
    if (this->emit() == Emit::at_commit) this->context().hold_watermark(no_time);
    counts_->add(key, Access::core(totals_).template encode_key<Group>(key), slice, time, due);
    return true;
  }

  [[nodiscard]] Windowed<Group> whole(Windowed<Group> stored) const {
    stored.window.end = end_of(stored.window);
    return stored;
  }

  void forward_changed_windows() final {
    if (counts_) counts_->flush();
    this->forward_changed(totals_.changed(), [this](const auto& key) { return whole(key); });
  }

  Forwarded forward_windows(Timestamp from, Timestamp to, std::size_t limit) final {
    if (counts_ && (counts_->is_due() || to == Timestamp::max())) counts_->flush();
    Forwarded done;
    std::size_t count = 0;
    for (const auto& row : totals_.fetch_all(from, to)) {
      const Windowed<Group> key = whole(row.key());
      const Timestamp closed_at = closing_time(key.window);
      if (count++ >= limit && closed_at > done.closed) return {done.closed, false};
      this->forward_final(key, row.value(), row.time());
      done.closed = closed_at;
    }
    return done;
  }

  Totals totals_;
  Aggregator<Group, Value, Total> aggregator_;
  bool takes_null_;
  std::optional<WindowCounts<Group>> counts_;
};

}  // namespace weir::detail

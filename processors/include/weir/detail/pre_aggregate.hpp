#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "weir/detail/key_bytes.hpp"
#include "weir/detail/name_index.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/undo.hpp"
#include "weir/processor.hpp"
#include "weir/stock/aggregator.hpp"
#include "weir/stock/windows.hpp"

namespace weir::detail {

/// Stands for a Grouped's windows once `pre_aggregated` has been called.
template <class Windows>
struct PreAggregated {
  Windows windows;
};

// A slice is a stretch of time whose records all fall in the same windows.

inline std::int64_t slice_of(Unit /*windows*/, Timestamp /*time*/) { return 0; }

/// Each advance has one start and one end of a window, which may be the same.
inline std::int64_t slice_of(const Shifted& windows, Timestamp time) {
  // Unsigned, since a record may be dated at the end of time.
  const auto number = [](Duration span) { return static_cast<std::uint64_t>(span.count()); };
  const std::uint64_t advance = number(windows.advance);
  const std::uint64_t since = number(time.time_since_epoch()) +
                              number(windows.advance - (windows.offset % windows.advance));
  const bool is_past_end = since % advance >= number(windows.size) % advance;
  return static_cast<std::int64_t>((2 * (since / advance)) + (is_past_end ? 1 : 0));
}

inline std::int64_t slice_of(const Hopping& windows, Timestamp time) {
  return slice_of(windows.offset_by(Duration{0}), time);
}

inline std::int64_t slice_of(const Sessions& windows, Timestamp time) {
  return time.time_since_epoch() / (windows.gap + Duration{1});
}

/// Adds up each key's records between two commits, and forwards the subtotals as part of the
/// second. So it stores nothing. A subtotal is dated with its latest record.
template <class Key, class Value, class Total>
class PreAggregate final : public Processor<Key, Value> {
  using Group = Bare<Key>;

 public:
  struct Plan {
    std::string store;
    Serde<Group> key;
    Aggregator<Group, Value, Total> aggregator;
    /// Appends what tells one key's subtotals apart.
    std::function<void(const Value&, Timestamp, std::string&)> append_part;
    bool takes_null = false;
    /// Follows each subtotal with the initial total, dated with its earliest record.
    bool marks_start = false;
  };

  Output<Group, Total> out;

  explicit PreAggregate(Plan plan) : plan_{std::move(plan)}, keys_{plan_.key} {}

  void init(Context& context) override {
    context_ = &context;
    keys_.init(changelog_of_store(context, plan_.store));
    context.before_commit([this] { forward_all(); });
    context.at_end([this] { forward_all(); });
  }

  void process(const Record<Key, Value>& record) override {
    const Group* key = unless_null(record.key());
    if (key == nullptr) return context_->drop("null key");
    if (unless_null(record.value()) == nullptr && !plan_.takes_null)
      return context_->drop("null value");
    std::string& name = keys_.of(*key);
    plan_.append_part(record.value(), record.time(), name);
    const auto [place, is_new] = places_.add(name);
    if (is_new) begin_subtotal(*key, record.time());
    Subtotal& subtotal = subtotals_[place];
    if (is_undoable(*context_)) keep_for_undo(place, is_new);
    fold(plan_.aggregator, subtotal.total, is_new, *key, record.value());
    subtotal.span = {std::min(subtotal.span.start, record.time()),
                     std::max(subtotal.span.end, record.time())};
  }

 private:
  static constexpr std::size_t most_subtotals = 65'536;

  struct Subtotal {
    Group key;
    Total total;
    Window span;
  };

  void begin_subtotal(const Group& key, Timestamp time) {
    subtotals_.push_back({key, {}, {time, time}});
    context_->hold_watermark(no_time);
    if (subtotals_.size() < most_subtotals) return;
    context_->request_commit();
    context_->set_pending(Pending::full);
  }

  void keep_for_undo(std::size_t place, bool is_new) {
    if (is_new) {
      return on_undo(*context_, [this] {
        places_.remove_last();
        subtotals_.pop_back();
      });
    }
    on_undo(*context_, [this, place, before = subtotals_[place]] { subtotals_[place] = before; });
  }

  void forward_all() {
    for (const Subtotal& each : subtotals_) {
      context_->isolate(each.key, each.total, each.span.end, [&] {
        out.forward(each.key, each.total, each.span.end);
        if (plan_.marks_start && each.span.start < each.span.end)
          out.forward(each.key, plan_.aggregator.initial.value(), each.span.start);
      });
    }
    subtotals_.clear();
    places_ = {};
    context_->hold_watermark(Timestamp::max());
    context_->set_pending(Pending::none);
  }

  Plan plan_;
  KeyBytes<Group> keys_;
  Context* context_ = nullptr;
  std::deque<Subtotal> subtotals_;
  NameIndex places_;
};

}  // namespace weir::detail

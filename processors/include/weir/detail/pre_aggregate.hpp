#pragma once

#include <functional>
#include <string>
#include <utility>

#include "weir/detail/key_bytes.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/subtotals.hpp"
#include "weir/processor.hpp"
#include "weir/stock/aggregator.hpp"

namespace weir::detail {

/// Stands for a Grouped's windows once `pre_aggregated` has been called.
template <class Windows>
struct PreAggregated {
  Windows windows;
};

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
    const auto [total, is_new] = subtotals_.add(*context_, name, *key, record.time());
    fold(plan_.aggregator, total, is_new, *key, record.value());
    if (!is_new) return;
    context_->hold_watermark(no_time);
    if (!subtotals_.is_full()) return;
    context_->request_commit();
    context_->set_pending(Pending::full);
  }

 private:
  void forward_all() {
    for (const auto& each : subtotals_.all()) {
      context_->isolate(each.key, each.total, each.span.end, [&] {
        out.forward(each.key, each.total, each.span.end);
        if (plan_.marks_start && each.span.start < each.span.end)
          out.forward(each.key, plan_.aggregator.initial.value(), each.span.start);
      });
    }
    subtotals_.clear(*context_);
    context_->hold_watermark(Timestamp::max());
    context_->set_pending(Pending::none);
  }

  Plan plan_;
  KeyBytes<Group> keys_;
  Context* context_ = nullptr;
  Subtotals<Group, Total> subtotals_;
};

}  // namespace weir::detail

#pragma once

#include <functional>
#include <utility>

#include "weir/processor.hpp"
#include "weir/stock/aggregator.hpp"

// The streams of a cogroup differ in their values' types. Each value is bound to its stream's
// `add`, so that one ordinary aggregation can take them all.

namespace weir::detail {

/// It lasts as long as its record.
template <class Group, class Total>
struct Addend {
  std::function<void(Total&, const Group&)> add_to;
};

template <class Key, class Value, class Total>
class ToAddend final : public Processor<Key, Value> {
  using Group = Bare<Key>;

 public:
  using Add = typename AddRule<Total, Group, Value>::Function;

  Output<Key, Addend<Group, Total>> out;

  ToAddend(Add add, bool takes_null) : add_{std::move(add)}, takes_null_{takes_null} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<Key, Value>& record) override {
    if (!takes_null_ && unless_null(record.value()) == nullptr) return context_->drop("null value");
    out.forward(record.key(),
                {[&](Total& total, const Group& key) { add_(total, key, record.value()); }});
  }

 private:
  Add add_;
  bool takes_null_;
  Context* context_ = nullptr;
};

}  // namespace weir::detail

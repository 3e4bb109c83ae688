#pragma once

#include <utility>

#include "weir/detail/keyed_totals.hpp"

namespace weir::stock {

/// Keeps one total for each key, and dates it with its latest record. Its outputs are those of
/// TableOutputs. Records with a null key or value are dropped.
template <class InputKey, class Value, class Total>
class Aggregate final : public Processor<InputKey, Value>,
                        public detail::KeyedTotals<detail::Bare<InputKey>, Value, Total> {
  using Group = detail::Bare<InputKey>;

 public:
  /// `key` is the serde of the store's keys. `Emit::on_close` is refused.
  Aggregate(KeyValueStore<Group, Total> totals, Serde<Group> key,
            Aggregator<Group, Value, Total> aggregator, Emit emit)
      : detail::KeyedTotals<Group, Value, Total>{totals, std::move(key), std::move(aggregator),
                                                 emit} {}

  void init(Context& context) override { this->init_totals(context); }

  void process(const Record<InputKey, Value>& record) override {
    const Group* key = detail::unless_null(record.key());
    if (key == nullptr) return this->context().drop("null key");
    if (detail::unless_null(record.value()) == nullptr) return this->context().drop("null value");
    this->change(*key, &record.value(), nullptr, false, detail::Access::erased(record).copies);
  }
};

}  // namespace weir::stock

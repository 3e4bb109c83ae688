#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <optional>
#include <utility>

#include "weir/detail/emitter.hpp"

namespace weir::detail {

/// What the aggregations without windows share.
template <class Key, class Value, class Total>
class KeyedTotals : public Emitter<Key, Total> {
 public:
  using Totals = KeyValueStore<Key, Total>;

 protected:
  KeyedTotals(Totals totals, Serde<Key> key, Aggregator<Key, Value, Total> aggregator, Emit emit)
      : Emitter<Key, Total>{emit, std::move(key), aggregator.erase_if || totals.time_to_live()},
        totals_{totals},
        aggregator_{std::move(aggregator)} {}

  void init_totals(Context& context) {
    this->init_emitter(context);
    Own::unsent_changes(*this).attach_to(totals_);
    if (this->emit() == Emit::on_close) throw UsageError{"only windows can be emitted on close"};
    if (this->out.is_wired() || this->changes.is_wired()) {
      totals_.on_expiry([this](const Key& key, const Total& total, Timestamp time) {
        this->publish(key, nullptr, &total, time);
      });
    }
    if (this->emit() != Emit::at_commit) return;
    context.before_commit([this] { this->forward_changed(totals_.changed()); });
  }

  /// Whether `add` throws for that value, on a copy of the key's total.
  [[nodiscard]] bool refuses(const Key& key, const Value& value) const {
    std::optional<Total> total = totals_.get(key);
    const bool is_new = !total;
    try {
      fold(aggregator_, is_new ? total.emplace() : *total, is_new, key, value);
      return false;
    } catch (const EnvironmentError&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      return true;
    }
  }

  /// With `is_row_isolated`, the change stays even if the new row fails downstream.
  void change(const Key& key, const Value* added, const Value* removed,
              bool is_row_isolated = false, std::int32_t copies = 1) {
    bool is_erased = false;
    Timestamp time;
    Timestamp previous_time;
    totals_.update(key, [&](Total& total, Update& update) {
      const bool is_new = !update.previous_time;
      this->note_previous(is_new ? nullptr : &total);
      if (removed != nullptr && !is_new) aggregator_.subtract(total, key, *removed);
      for (std::int32_t copy = 0; added != nullptr && copy < copies; ++copy)
        fold(aggregator_, total, is_new && copy == 0, key, *added);
      is_erased =
          (is_new && added == nullptr) || (aggregator_.erase_if && aggregator_.erase_if(total));
      previous_time = update.previous_time.value_or(no_time);
      time = update.time = std::max(update.time, previous_time);
      this->note_value(is_erased ? nullptr : &total);
    });
    if (is_erased) totals_.erase(key);
    is_row_isolated ? this->publish_alone(key, time, previous_time)
                    : this->publish(key, time, previous_time);
  }

 private:
  Totals totals_;
  Aggregator<Key, Value, Total> aggregator_;
};

}  // namespace weir::detail

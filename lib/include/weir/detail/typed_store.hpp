#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "weir/detail/store_core.hpp"

namespace weir::detail {

void check_store_time(Timestamp time);

template <class Value>
std::optional<Value> read_value(StoreCore& core, const StoreKey& key) {
  std::optional<Value> value{std::in_place};
  if (!core.read(key, &*value)) value.reset();
  return value;
}

template <class Value>
std::optional<Stamped<Value>> read_stamped(StoreCore& core, const StoreKey& key) {
  Value value{};
  const auto time = core.read(key, &value);
  if (!time) return std::nullopt;
  return Stamped<Value>{std::move(value), *time};
}

template <class Value>
bool write_value(StoreCore& core, const StoreKey& key, const Value& value,
                 std::optional<Timestamp> time) {
  if (time) check_store_time(*time);
  const StoreCore::Slot slot = core.overwrite(key);
  if (slot.value == nullptr) return false;
  *static_cast<Value*>(slot.value) = value;
  if (time) *slot.time = *time;
  return true;
}

template <class Value, class Change>
bool update_value(StoreCore& core, const StoreKey& key, Change& change) {
  const StoreCore::Slot slot = core.modify(key);
  if (slot.value == nullptr) return false;
  Value& value = *static_cast<Value*>(slot.value);
  if constexpr (std::is_invocable_v<Change&, Value&, Update&>) {
    Update update{std::nullopt, *slot.time};
    if (!slot.is_new) update.previous_time = slot.previous_time;
    change(value, update);
    check_store_time(update.time);
    *slot.time = update.time;
  } else {
    change(value);
  }
  return true;
}

}  // namespace weir::detail

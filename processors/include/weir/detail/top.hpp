#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "weir/stock/aggregator.hpp"

namespace weir::detail {

/// Keeps the first `count` values by `is_before`. Of equal ones, the first to come stays ahead.
template <class Group, class Value, class Order, class Item = Bare<Value>>
Aggregator<Group, Value, std::vector<Item>> top_of(std::size_t count, Order is_before) {
  const auto offer = [count, is_before = std::move(is_before)](std::vector<Item>& top,
                                                               const Item& item) {
    if (top.size() >= count && !is_before(item, top[count - 1])) return;
    top.insert(std::upper_bound(top.begin(), top.end(), item, is_before), item);
    if (top.size() > count) top.resize(count);
  };
  return {.initial = std::vector<Item>{},
          .add =
              [offer](std::vector<Item>& top, const Group&, const Value& value) {
                if (const Item* item = unless_null(value)) offer(top, *item);
              },
          .merge =
              [offer](std::vector<Item>& top, const std::vector<Item>& more) {
                for (const Item& item : more) offer(top, item);
              }};
}

}  // namespace weir::detail

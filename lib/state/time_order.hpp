#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "state/key_layout.hpp"

namespace weir::detail {

/// The local keys of one segment, which lie by key, in order of time. Some may have been erased.
struct TimeOrder {
  using Place = std::pair<std::int64_t, std::string>;

  void add(std::string_view local) {
    places.try_emplace(places.end(), Place{KeyLayout::time_of_local(local), local}, ++additions);
  }

  std::int64_t segment = 0;
  /// Each with the count of additions at its own, by which a scan leaves out what came after it.
  absl::btree_map<Place, std::uint64_t> places;
  std::uint64_t additions = 0;
};

/// The orders that scans have used only a part of, as closing windows does each millisecond.
class TimeOrders {
 public:
  [[nodiscard]] std::shared_ptr<TimeOrder> find(std::int64_t segment) const {
    const auto* kept = std::ranges::find_if(
        kept_, [&](const auto& order) { return order && order->segment == segment; });
    return kept != kept_.end() ? *kept : nullptr;
  }
  void keep(std::shared_ptr<TimeOrder> order) {
    kept_.back() = std::exchange(kept_.front(), std::move(order));
  }
  /// For a key that is about to have a value.
  void add(std::string_view local) {
    for (const auto& order : kept_) {
      if (order && order->segment == KeyLayout::segment_of_local(local)) order->add(local);
    }
  }
  void drop_below(std::string_view local) {
    for (auto& order : kept_) {
      if (order && KeyLayout::segment_start(order->segment) < local) order.reset();
    }
  }

 private:
  /// A span of time covers a part of two segments at most.
  std::array<std::shared_ptr<TimeOrder>, 2> kept_;
};

}  // namespace weir::detail

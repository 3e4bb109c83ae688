#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "state/key_layout.hpp"

namespace weir::detail {

/// The local keys of one segment, which lie by key, in order of time. Some may have been erased. Of
/// a large segment it has only a stretch.
struct TimeOrder {
  using Place = std::pair<std::int64_t, std::string>;

  void add(std::string_view local) {
    const std::pair<std::int64_t, std::string_view> place{KeyLayout::time_of_local(local), local};
    const auto is_before = [&](const Place& other) { return place < decltype(place){other}; };
    if (is_before(floor) || (horizon && !is_before(*horizon))) return;
    places.try_emplace(places.end(), Place{place}, ++additions);
    if (places.size() <= capacity) return;
    horizon = places.rbegin()->first;
    places.erase(*horizon);
  }
  [[nodiscard]] bool covers(const Place& place) const {
    return floor <= place && (!horizon || place < *horizon);
  }

  std::int64_t segment = 0;
  std::size_t capacity = 0;
  /// It has all from the floor up to, but not including, the horizon.
  Place floor = {};
  std::optional<Place> horizon = {};
  /// Each with the count of additions at its own, by which a scan leaves out what came after it.
  absl::btree_map<Place, std::uint64_t> places = {};
  std::uint64_t additions = 0;
};

/// The orders that scans have used only a part of, as closing windows does each millisecond.
class TimeOrders {
 public:
  [[nodiscard]] std::shared_ptr<TimeOrder> find(std::int64_t segment,
                                                const TimeOrder::Place& place) const {
    const auto* kept = std::ranges::find_if(kept_, [&](const auto& order) {
      return order && order->segment == segment && order->covers(place);
    });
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
  /// How many places an order may have. So a segment takes no more than a few dozen passes.
  [[nodiscard]] std::size_t stretch() const {
    return std::max<std::size_t>(16'384, segment_size_ / 32);
  }
  void on_segment_size(std::size_t entries) { segment_size_ = entries; }

 private:
  std::size_t segment_size_ = 0;
  /// A span of time covers a part of two segments at most.
  std::array<std::shared_ptr<TimeOrder>, 2> kept_;
};

}  // namespace weir::detail

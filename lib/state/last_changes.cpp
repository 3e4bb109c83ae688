#include "state/last_changes.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

using Change = TableWrite::Change;

std::vector<Change> all_changes(const std::vector<std::shared_ptr<const RecordBuffer>>& batches,
                                const KeyLayout& layout, std::int64_t clock,
                                std::string& local_keys) {
  std::size_t count = 0;
  for (const auto& batch : batches) count += batch->size();
  std::vector<Change> changes;
  changes.reserve(count);
  std::vector<std::size_t> key_ends;
  for (const auto& batch : batches) {
    for (std::size_t i = 0; i < batch->size(); ++i) {
      const auto [key, value, time] = (*batch)[i];
      if (!layout.is_plain()) {
        const auto parts = layout.parse_changelog(key.value_or(""));
        if (!parts || (layout.is_segmented() && parts->time < layout.earliest_live(clock)))
          continue;
        layout.append_local(*parts, local_keys);
        key_ends.push_back(local_keys.size());
      }
      changes.push_back({key.value_or(""), value, time});
    }
  }
  // Only now has `local_keys` stopped moving.
  for (std::size_t i = 0, start = 0; i < key_ends.size(); start = key_ends[i++]) {
    changes[i].key = std::string_view{local_keys}.substr(start, key_ends[i] - start);
  }
  return changes;
}

std::size_t shared_prefix_size(const std::vector<Change>& changes) {
  std::string_view shared = changes.front().key;
  for (const Change& change : changes) {
    const auto differs = std::ranges::mismatch(shared, change.key).in1;
    shared = {shared.begin(), differs};
  }
  return shared.size();
}

/// Holds the first bytes that can differ, so that most comparisons follow no pointer.
struct SortKey {
  std::uint64_t high;
  std::uint64_t low;
  std::size_t index;
};

SortKey sort_key(std::string_view rest, std::size_t index) {
  std::array<char, 16> bytes{};
  rest.copy(bytes.data(), bytes.size());
  return {load_big_endian<std::uint64_t>(bytes.data()), load_big_endian<std::uint64_t>(&bytes[8]),
          index};
}

}  // namespace

std::vector<Change> last_changes(const std::vector<std::shared_ptr<const RecordBuffer>>& batches,
                                 const KeyLayout& layout, std::int64_t clock,
                                 std::string& local_keys) {
  const std::vector<Change> changes = all_changes(batches, layout, clock, local_keys);
  if (changes.empty()) return {};
  const std::size_t shared = shared_prefix_size(changes);
  std::vector<SortKey> order;
  order.reserve(changes.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    order.push_back(sort_key(changes[i].key.substr(shared), i));
  }
  std::ranges::sort(order, [&](const SortKey& a, const SortKey& b) {
    if (a.high != b.high) return a.high < b.high;
    if (a.low != b.low) return a.low < b.low;
    return std::tie(changes[a.index].key, a.index) < std::tie(changes[b.index].key, b.index);
  });

  std::vector<Change> last;
  last.reserve(changes.size());
  for (const SortKey& key : order) {
    if (!last.empty() && last.back().key == changes[key.index].key) last.pop_back();
    last.push_back(changes[key.index]);
  }
  return last;
}

}  // namespace weir::detail

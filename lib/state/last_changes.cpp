#include "state/last_changes.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

using Batches = std::vector<std::shared_ptr<const RecordBuffer>>;

/// A record for each of the batch, whose key is the local one, or null if the window has expired.
RecordBuffer to_local_keys(const RecordBuffer& batch, const KeyLayout& layout, std::int64_t clock) {
  RecordBuffer keys;
  std::string local;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const auto parts = layout.parse_changelog(batch[i].key.value_or(""));
    const bool is_live =
        parts && (!layout.is_segmented() || parts->time >= layout.earliest_live(clock));
    local.clear();
    if (is_live) layout.append_local(*parts, local);
    keys.add(is_live ? NullableBytes{local} : std::nullopt, std::nullopt, {});
  }
  return keys;
}

void for_each_key(const std::vector<const RecordBuffer*>& keys, const auto& visit) {
  for (std::uint32_t batch = 0; batch < keys.size(); ++batch) {
    for (std::uint32_t index = 0; index < keys[batch]->size(); ++index) {
      if (const NullableBytes key = (*keys[batch])[index].key) visit(*key, batch, index);
    }
  }
}

/// Holds the first bytes that can differ, so that most comparisons follow no pointer.
struct SortKey {
  std::uint64_t high;
  std::uint64_t low;
  std::uint32_t batch;
  std::uint32_t index;
  /// Of the key after the shared prefix. Two short ones compare by the numbers above alone.
  std::size_t size;
};
constexpr std::size_t inline_size = 16;

std::vector<SortKey> sort_keys(const std::vector<const RecordBuffer*>& keys) {
  NullableBytes shared;
  std::size_t count = 0;
  for_each_key(keys, [&](std::string_view key, auto /*batch*/, auto /*index*/) {
    if (count++ == 0) shared = key;
    while (!key.starts_with(*shared)) shared->remove_suffix(1);
  });
  std::vector<SortKey> order;
  order.reserve(count);
  for_each_key(keys, [&](std::string_view key, std::uint32_t batch, std::uint32_t index) {
    std::array<char, inline_size> bytes{};
    key.remove_prefix(shared->size());
    key.copy(bytes.data(), bytes.size());
    order.push_back({load_big_endian<std::uint64_t>(bytes.data()),
                     load_big_endian<std::uint64_t>(&bytes[8]), batch, index, key.size()});
  });
  return order;
}

}  // namespace

std::vector<TableWrite::Change> last_changes(const Batches& batches, const KeyLayout& layout,
                                             std::int64_t clock,
                                             std::deque<RecordBuffer>& local_keys) {
  std::vector<const RecordBuffer*> keys;
  keys.reserve(batches.size());
  for (const auto& batch : batches) {
    keys.push_back(layout.is_plain()
                       ? batch.get()
                       : &local_keys.emplace_back(to_local_keys(*batch, layout, clock)));
  }
  const auto key_of = [&](const SortKey& each) { return *(*keys[each.batch])[each.index].key; };
  const auto compare = [&](const SortKey& a, const SortKey& b) {
    if (a.high != b.high) return a.high <=> b.high;
    if (a.low != b.low) return a.low <=> b.low;
    return std::min(a.size, b.size) <= inline_size ? a.size <=> b.size : key_of(a) <=> key_of(b);
  };

  // The latest change of a key comes first, and is the one that stays.
  std::vector<SortKey> order = sort_keys(keys);
  std::ranges::sort(order, [&](const SortKey& a, const SortKey& b) {
    const auto by_key = compare(a, b);
    return by_key != 0 ? by_key < 0 : std::tie(a.batch, a.index) > std::tie(b.batch, b.index);
  });
  order.erase(
      std::ranges::unique(order, [&](const auto& a, const auto& b) { return compare(a, b) == 0; })
          .begin(),
      order.end());

  std::vector<TableWrite::Change> last;
  last.reserve(order.size());
  for (const SortKey& each : order) {
    const RecordBuffer::View record = (*batches[each.batch])[each.index];
    last.push_back({key_of(each), record.value, record.time});
  }
  return last;
}

}  // namespace weir::detail

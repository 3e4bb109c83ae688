#include "state/last_changes.hpp"

#include <algorithm>
#include <numeric>

#include "base/prefetch.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

Changes with_local_keys(const RecordBuffer& batch, const KeyLayout& layout, std::int64_t clock) {
  auto live = std::make_shared<RecordBuffer>();
  std::string local;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const auto [key, value, time] = batch[i];
    const auto parts = layout.parse_changelog(key.value_or(""), time);
    if (!parts || (layout.is_segmented() && parts->time < layout.earliest_live(clock))) continue;
    local.clear();
    layout.append_local(*parts, local);
    const bool is_erasure = layout.is_versioned() && !value;
    live->add(local, is_erasure ? "" : value, is_erasure ? erasure_time : time);
  }
  return live;
}

std::string_view key_at(const char* record) { return RecordBuffer::at(record).key.value_or(""); }

void for_each_record(const std::vector<Changes>& batches, const auto& visit) {
  for (const Changes& batch : batches) {
    for (std::size_t index = 0; index < batch->size(); ++index) visit(batch->place(index));
  }
}

}  // namespace

LastChanges::LastChanges(std::vector<Changes> batches, const KeyLayout& layout, std::int64_t clock,
                         Changes local)
    : batches_{std::move(batches)} {
  if (!layout.has_one_form()) {
    for (Changes& batch : batches_) batch = with_local_keys(*batch, layout, clock);
  }
  if (local) batches_.push_back(std::move(local));
  const std::size_t shared = list_keys();
  // The latest change of a key comes first, and is the one that stays.
  std::ranges::reverse(order_);
  std::vector<SortKey> spare(order_.size());
  sort(order_, spare, shared, 0);
  const auto earlier =
      std::ranges::unique(order_, [](const auto& a, const auto& b) { return compare(a, b) == 0; });
  order_.erase(earlier.begin(), earlier.end());
}

std::size_t LastChanges::list_keys() {
  std::string_view shared;
  std::size_t count = 0;
  for_each_record(batches_, [&](const char* record) {
    const std::string_view key = key_at(record);
    if (count++ == 0) shared = key;
    while (!key.starts_with(shared)) shared.remove_suffix(1);
  });
  order_.reserve(count);
  for_each_record(batches_,
                  [&](const char* record) { order_.push_back(sort_key(record, shared.size())); });
  return shared.size();
}

LastChanges::SortKey LastChanges::sort_key(const char* record, std::size_t offset) {
  const std::string_view rest = key_at(record).substr(offset);
  SortKey key{{}, record};
  rest.copy(reinterpret_cast<char*>(key.bytes.data()), held_bytes);
  key.bytes.back() = static_cast<unsigned char>(std::min(rest.size(), held_bytes + 1));
  return key;
}

inline std::strong_ordering LastChanges::compare(const SortKey& a, const SortKey& b) {
  const auto half = [](const SortKey& key, std::size_t start) {
    return load_big_endian<std::uint64_t>(reinterpret_cast<const char*>(&key.bytes[start]));
  };
  if (half(a, 0) != half(b, 0)) return half(a, 0) <=> half(b, 0);
  if (half(a, 8) != half(b, 8)) return half(a, 8) <=> half(b, 8);
  if (a.bytes.back() <= held_bytes) return std::strong_ordering::equal;
  return key_at(a.record) <=> key_at(b.record);
}

/// A stable radix sort of keys that hold their bytes from `offset` on, and agree before `byte`.
void LastChanges::sort(std::span<SortKey> keys, std::span<SortKey> spare, std::size_t offset,
                       std::size_t byte) {
  const auto is_before = [](const SortKey& a, const SortKey& b) { return compare(a, b) < 0; };
  if (constexpr std::size_t few = 24; keys.size() <= few) {
    for (std::size_t next = 1; next < keys.size(); ++next) {
      const SortKey key = keys[next];
      std::size_t at = next;
      for (; at > 0 && is_before(key, keys[at - 1]); --at) keys[at] = keys[at - 1];
      keys[at] = key;
    }
    return;
  }
  if (byte > held_bytes) {
    const auto held = keys.front().bytes;
    if (held.back() <= held_bytes) return;
    // Each further round takes stack.
    if (constexpr std::size_t deepest = 100; offset > deepest) {
      std::ranges::stable_sort(keys, is_before);
      return;
    }
    for (SortKey& key : keys) key = sort_key(key.record, offset + held_bytes);
    sort(keys, spare, offset + held_bytes, 0);
    for (SortKey& key : keys) key.bytes = held;
    return;
  }
  std::array<std::uint32_t, 256> counts{};
  for (const SortKey& key : keys) ++counts[key.bytes[byte]];
  if (counts[keys.front().bytes[byte]] < keys.size()) {
    std::array<std::uint32_t, 256> next{};
    std::exclusive_scan(counts.begin(), counts.end(), next.begin(), 0U);
    for (const SortKey& key : keys) spare[next[key.bytes[byte]]++] = key;
    std::copy_n(spare.data(), keys.size(), keys.data());
  }
  for (const std::uint32_t count : counts) {
    if (count > 1) sort(keys.first(count), spare, offset, byte + 1);
    keys = keys.subspan(count);
  }
}

RecordBuffer::View LastChanges::walk(std::size_t index) const {
  if (constexpr std::size_t look_ahead = 12; index + look_ahead < size()) {
    prefetch(order_[index + look_ahead].record);
    prefetch(order_[index + look_ahead].record + 39);
  }
  return RecordBuffer::at(order_[index].record);
}

}  // namespace weir::detail

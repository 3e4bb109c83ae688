#include "state/value_parts.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/topic_limits.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t prefix_size = parts_mark.size() + sizeof(std::uint32_t);
constexpr std::size_t largest_part = 512U << 10U;
/// In place of a part's index, ahead of a user's key that would look like a part's.
constexpr std::uint32_t no_part = UINT32_MAX;

std::string part_key(std::uint32_t index, std::string_view key) {
  std::string bytes{parts_mark};
  append_big_endian(index, bytes);
  return bytes += key;
}

bool has_index(std::string_view record_key) {
  return record_key.size() >= prefix_size && has_parts_mark(record_key);
}

std::uint32_t index_of(std::string_view record_key) {
  return has_index(record_key) ? load_big_endian<std::uint32_t>(&record_key[parts_mark.size()])
                               : no_part;
}

/// The hash is the version: compaction can take old parts from under a reader.
std::string summary_of(std::string_view value, std::uint32_t parts) {
  std::string summary{parts_mark};
  append_big_endian(parts, summary);
  append_big_endian(std::uint64_t{XXH64(value.data(), value.size(), 0)}, summary);
  return summary;
}

}  // namespace

std::string_view entry_key_of(std::string_view record_key) {
  return record_key.substr(has_index(record_key) ? prefix_size : 0);
}

bool is_part(std::string_view record_key) { return index_of(record_key) != no_part; }

void forget_expired(LargeValues& values, const KeyLayout& layout, std::int64_t clock) {
  if (!layout.is_segmented()) return;
  std::erase_if(values, [&](const auto& each) {
    const auto parts = layout.parse_changelog(each.first, {});
    return !parts || parts->time < layout.earliest_live(clock);
  });
}

void ValueSplitter::add_with_care(const RecordBuffer::View& change, std::size_t max_record_bytes,
                                  RecordBuffer& records) {
  const std::string_view key = change.key.value_or("");
  const std::string_view value = change.value.value_or("");
  const std::string own_key = has_parts_mark(key) ? part_key(no_part, key) : std::string{key};
  std::uint32_t count = 0;
  if (is_of_parts(key, value) || key.size() + value.size() + record_overhead > max_record_bytes) {
    const std::size_t framing = key.size() + (3 * prefix_size) + record_overhead + batch_overhead;
    if (value.size() > largest_value)
      throw Error{fmt::format("it has {} bytes, and the limit is 64 MiB", value.size())};
    if (framing > max_record_bytes) {
      throw Error{fmt::format("the key has {} bytes, too many for a changelog record of at most {}",
                              key.size(), max_record_bytes)};
    }
    const std::size_t size = std::min(max_record_bytes - framing + prefix_size, largest_part);
    for (std::size_t at = 0; change.value && (at < value.size() || count == 0); at += size)
      records.add(part_key(count++, key), value.substr(at, size), change.time);
  }
  const std::string summary = count > 0 ? summary_of(value, count) : "";
  records.add(own_key, count > 0 ? summary : change.value, change.time);
  const auto before = logged_.find(key);
  for (std::uint32_t index = count; before != logged_.end() && index < before->second; ++index)
    records.add(part_key(index, key), std::nullopt, change.time);
  if (before != logged_.end()) logged_.erase(before);
  if (count > 0) logged_.emplace(key, count);
}

std::optional<std::string> ValueSplitter::torn_key() const {
  const auto torn = std::ranges::find(logged_, 0U, &LargeValues::value_type::second);
  return torn == logged_.end() ? std::nullopt : std::optional{torn->first};
}

void ValueJoiner::take_part(std::string_view record_key, std::string_view bytes) {
  const std::uint32_t index = index_of(record_key);
  if (index != count_ || key_ != entry_key_of(record_key)) *this = {};
  if (index != count_) return;
  key_ = entry_key_of(record_key);
  value_ += bytes;
  ++count_;
}

Changes ValueJoiner::join(Changes records, LargeValues& logged) {
  bool is_plain = logged.empty() && !is_midway();
  for (std::size_t i = 0; is_plain && i < records->size(); ++i)
    is_plain = !is_of_parts((*records)[i].key, (*records)[i].value);
  if (is_plain) return records;
  auto changes = std::make_shared<RecordBuffer>();
  for (std::size_t i = 0; i < records->size(); ++i) {
    const auto [record_key, value, time] = (*records)[i];
    if (is_part(record_key.value_or(""))) {
      if (value) take_part(record_key.value_or(""), *value);
      continue;
    }
    const std::string_view key = entry_key_of(record_key.value_or(""));
    if (!has_parts_mark(value)) {
      if (const auto known = logged.find(key); known != logged.end()) logged.erase(known);
      changes->add(key, value, time);
    } else if (key == key_ && value == summary_of(value_, count_)) {
      logged.insert_or_assign(key_, count_);
      changes->add(key, value_, time);
    } else {
      // Compaction has taken a part, and so a later value is to come.
      logged.insert_or_assign(std::string{key}, 0);
    }
    if (is_midway()) *this = {};
  }
  return changes;
}

}  // namespace weir::detail

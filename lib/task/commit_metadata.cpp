#include "task/commit_metadata.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <optional>

#include "base/clock.hpp"
#include "base/format_version.hpp"
#include "weir/detail/big_endian.hpp"

namespace weir::detail {
namespace {

constexpr std::uint8_t commit_format = 2;

template <class Number>
std::optional<Number> take(std::string_view& bytes) {
  if (bytes.size() < sizeof(Number)) return std::nullopt;
  const auto number = load_big_endian<Number>(bytes);
  bytes.remove_prefix(sizeof(Number));
  return number;
}

}  // namespace

std::string encode(const CommitMetadata& metadata) {
  std::string bytes;
  append_big_endian(commit_format, bytes);
  append_big_endian(millis(metadata.partition_time), bytes);
  if (!metadata.numbers.empty()) {
    append_big_endian(static_cast<std::uint32_t>(metadata.numbers.size()), bytes);
  }
  for (const auto& [name, number] : metadata.numbers) {
    append_big_endian(static_cast<std::uint32_t>(name.size()), bytes);
    bytes += name;
    append_big_endian(number, bytes);
  }
  return absl::Base64Escape(bytes);
}

std::size_t encoded_size(const CommitMetadata& metadata) {
  std::size_t bytes = metadata.numbers.empty() ? 9 : 13;
  for (const auto& [name, number] : metadata.numbers) bytes += 12 + name.size();
  return (bytes + 2) / 3 * 4;
}

CommitMetadata decode_commit_metadata(std::string_view text) {
  // Offsets that were copied with Confluent's Python client have gained a terminator.
  if (text.ends_with('\0')) text.remove_suffix(1);
  std::string decoded;
  if (!absl::Base64Unescape({text.data(), text.size()}, &decoded)) return {};
  std::string_view bytes = decoded;
  const auto format = take<std::uint8_t>(bytes);
  const auto time = take<std::int64_t>(bytes);
  // Other consumers leave host names and the like here, which may happen to be Base64.
  constexpr std::uint8_t plausible_formats = 16;
  if (!format || !time || *format == 0 || *format >= plausible_formats) return {};
  check_format("the metadata of a committed offset", *format, commit_format);

  CommitMetadata metadata{timestamp(*time)};
  for (auto count = take<std::uint32_t>(bytes).value_or(0); count > 0; --count) {
    const auto length = take<std::uint32_t>(bytes);
    if (!length || *length > bytes.size()) return {};
    const std::string name{bytes.substr(0, *length)};
    bytes.remove_prefix(*length);
    const auto number = take<std::int64_t>(bytes);
    if (!number) return {};
    metadata.numbers[name] = *number;
  }
  return metadata;
}

SavedNumbers merged_numbers(const InputPositions& positions) {
  SavedNumbers merged;
  for (const auto& [topic, position] : positions) {
    for (const auto& [name, number] : position.metadata.numbers) {
      std::int64_t& highest = merged.emplace(name, number).first->second;
      highest = std::max(highest, number);
    }
  }
  return merged;
}

}  // namespace weir::detail

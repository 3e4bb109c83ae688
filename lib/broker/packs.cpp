#include "broker/packs.hpp"

#include <absl/cleanup/cleanup.h>
#include <xxhash.h>

#include "base/clock.hpp"
#include "base/format_version.hpp"
#include "weir/detail/big_endian.hpp"
#include "weir/detail/varints.hpp"

namespace weir::detail::broker {
namespace {

constexpr std::uint8_t pack_format = 1;
constexpr std::size_t checksum_size = sizeof(std::uint32_t);
/// With its flags, its time and its lengths, at most.
constexpr std::size_t row_framing = 28;
constexpr std::size_t most_expanded_bytes = 64U << 20U;

enum Flag : std::uint8_t {
  has_key = 1,
  has_value = 2,
  is_compact_value = 4,
  has_headers = 8,
  has_copies = 16
};

std::uint32_t checksum_of(std::string_view bytes) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

/// Unsigned, since a damaged pack may hold any step.
Timestamp stepped(Timestamp time, std::int64_t step) {
  return timestamp(static_cast<std::int64_t>(static_cast<std::uint64_t>(millis(time)) +
                                             static_cast<std::uint64_t>(step)));
}

void read_headers(VarintReader& in, Headers& headers) {
  for (std::uint64_t left = in.varint(); left > 0; --left) {
    Header& header = headers.emplace_back(Header{std::string{in.sized()}, std::nullopt});
    if (const std::uint64_t size = in.varint(); size > 0) header.value = in.take(size - 1);
  }
}

}  // namespace

bool PackWriter::add(const RecordBuffer::View& row, const Headers& headers, bool is_compact,
                     std::int32_t copies) {
  const std::size_t size = row_framing + size_of(row.key) + size_of(row.value) +
                           (headers.empty() ? 0 : size_of(headers));
  const std::size_t used = empty() ? row_framing + layout_.size() : bytes_.size();
  if (rows_ + copies > most_rows_a_pack || used + size + checksum_size > most_bytes_) return false;
  if (std::exchange(rows_, rows_ + copies) == 0) {
    append_sized(layout_, bytes_ += static_cast<char>(pack_format));
    last_time_ = {};
  }
  bytes_ += static_cast<char>((row.key ? has_key : 0) | (row.value ? has_value : 0) |
                              (is_compact ? is_compact_value : 0) |
                              (headers.empty() ? 0 : has_headers) | (copies > 1 ? has_copies : 0));
  append_zigzag((row.time - std::exchange(last_time_, row.time)).count(), bytes_);
  if (copies > 1) append_varint(static_cast<std::uint64_t>(copies), bytes_);
  if (row.key) append_sized(*row.key, bytes_);
  if (row.value) append_sized(*row.value, bytes_);
  if (!headers.empty()) append_varint(headers.size(), bytes_);
  for (const auto& [name, value] : headers) {
    append_sized(name, bytes_);
    append_varint(value ? value->size() + 1 : 0, bytes_);
    if (value) bytes_ += *value;
  }
  return true;
}

std::string PackWriter::seal() {
  append_big_endian(checksum_of(bytes_), bytes_);
  rows_ = 0;
  return std::exchange(bytes_, {});
}

void unpack(const InputRecord& pack, const RowForm& form, std::vector<InputRecord>& rows,
            Expansions& expansions) {
  const std::string_view whole = pack.value.value_or("");
  const std::string_view bytes =
      whole.substr(0, std::max(whole.size(), checksum_size) - checksum_size);
  if (bytes.empty() || checksum_of(bytes) != load_big_endian<std::uint32_t>(&whole[bytes.size()]))
    throw SerdeError{"its checksum is wrong"};
  VarintReader in{bytes};
  check_format("a repartition's pack", in.byte(), pack_format);
  const std::string_view layout = in.sized();
  const bool is_own = !layout.empty() && layout == form.compact.layout;
  absl::Cleanup take_back = [&rows, before = rows.size()] { rows.resize(before); };
  Timestamp time;
  std::size_t expanded = 0;
  for (std::int32_t index = 0; !in.empty();) {
    const std::uint8_t flags = in.byte();
    time = stepped(time, in.zigzag());
    const std::uint64_t copies = (flags & has_copies) != 0 ? in.varint() : 1;
    if (copies == 0 || std::cmp_greater(copies, most_rows_a_pack - index) ||
        expanded > most_expanded_bytes)
      throw SerdeError{"it holds too much"};
    InputRecord& row = rows.emplace_back(std::nullopt, std::nullopt, time, pack.offset);
    row.index = std::exchange(index, index + static_cast<std::int32_t>(copies));
    if ((flags & has_key) != 0) row.key = in.sized();
    if ((flags & has_value) != 0) row.value = in.sized();
    if ((flags & has_headers) != 0) read_headers(in, row.headers);
    if ((flags & is_compact_value) != 0 && row.value && is_own) {
      row.compact = &form.compact;
    } else if ((flags & is_compact_value) != 0 && row.value) {
      expand_compact(layout, *row.value, expansions.emplace_back());
      row.value = expansions.back();
      expanded += expansions.back().size();
    }
    if (form.takes_copies) row.copies = index - row.index;
    while (rows.back().index + rows.back().copies < index) {
      expanded += size_of(rows.back().headers);
      if (expanded > most_expanded_bytes) throw SerdeError{"it holds too much"};
      rows.push_back(rows.back());
      ++rows.back().index;
    }
  }
  std::move(take_back).Cancel();
}

}  // namespace weir::detail::broker

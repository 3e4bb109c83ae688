#pragma once

#include <bit>
#include <optional>

#include "partitioning/partitioner.hpp"

namespace weir::detail {

/// Which known hashes would put every key of one partition of a store in that partition.
struct KeyFit {
  /// A store that goes by other keys than its input's shows that long before it has this many.
  static constexpr std::uint32_t enough_keys = 16;
  static constexpr std::uint32_t all_hashes = 0b111;
  /// In a summary, beside the hashes.
  static constexpr std::uint32_t has_enough_keys = 0b1000;
  static constexpr unsigned summary_bits = 4;

  void add(std::string_view key, std::int32_t partition) {
    keys += keys < enough_keys ? 1 : 0;
    for (std::uint32_t left = hashes; left != 0; left &= left - 1) {
      const int hash = std::countr_zero(left);
      if (Partitioner{Partitioner::Hash{hash}, partitions}.partition_of(key) != partition)
        hashes &= ~(1U << static_cast<unsigned>(hash));
    }
  }

  [[nodiscard]] std::uint32_t summary() const {
    return hashes == 0 ? 0 : hashes | (keys >= enough_keys ? has_enough_keys : 0);
  }

  std::int32_t partitions = 1;
  std::uint32_t hashes = all_hashes;
  std::uint32_t keys = 0;
};

/// What the summaries of all partitions say, for all of a sub-topology's stores side by side.
class KeyFits {
 public:
  static constexpr std::size_t most_stores = 64 / KeyFit::summary_bits;

  void add(std::uint64_t summaries) {
    in_all_ &= summaries;
    in_any_ |= summaries;
  }

  /// The hash by which the store at that place has all its keys, if there is one.
  [[nodiscard]] std::optional<Partitioner::Hash> hash_of(std::size_t place) const {
    if (place >= most_stores) return std::nullopt;
    const std::size_t shift = place * KeyFit::summary_bits;
    const std::uint64_t hashes = in_all_ >> shift & KeyFit::all_hashes;
    if (hashes == 0 || (in_any_ >> shift & KeyFit::has_enough_keys) == 0) return std::nullopt;
    return Partitioner::Hash{std::countr_zero(hashes)};
  }

 private:
  std::uint64_t in_all_ = UINT64_MAX;
  std::uint64_t in_any_ = 0;
};

}  // namespace weir::detail

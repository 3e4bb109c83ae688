#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::detail {

/// The default way in which a well-known client places keys.
struct Partitioner {
  enum class Hash { murmur2, crc32, fnv1a };

  [[nodiscard]] std::int32_t partition_of(std::string_view key) const;
  /// Such as "murmur2 (Java's default) over 4 partitions".
  [[nodiscard]] std::string name() const;
  friend bool operator==(const Partitioner&, const Partitioner&) = default;

  Hash hash = Hash::murmur2;
  std::int32_t partitions = 1;
};

}  // namespace weir::detail

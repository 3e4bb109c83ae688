#include "partitioning/partitioner.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <cstdlib>

#include "weir/serde.hpp"

namespace weir::detail {

std::int32_t Partitioner::partition_of(std::string_view key) const {
  if (hash == Hash::murmur2) return weir::partition_of(key, partitions);
  if (hash == Hash::crc32) {
    const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(key.data()), key.size());
    return static_cast<std::int32_t>(sum % static_cast<std::uint32_t>(partitions));
  }
  std::uint32_t sum = 0x811c9dc5;
  for (const char byte : key) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x01000193;
  return std::abs(static_cast<std::int32_t>(sum) % partitions);
}

std::string Partitioner::name() const {
  constexpr std::array names{"murmur2 (Java's default)", "CRC-32 (librdkafka's default)",
                             "FNV-1a (Sarama's default)"};
  if (partitions == 1) return "a single partition";
  return fmt::format("{} over {} partitions", names.at(static_cast<std::size_t>(hash)), partitions);
}

}  // namespace weir::detail

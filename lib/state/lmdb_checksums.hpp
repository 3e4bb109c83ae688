#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/detail/big_endian.hpp"

// LMDB has no checksums of its own. docs/formats.md says where these lie.

namespace weir::detail::lmdb {

// No store can have this name: it holds a colon.
inline constexpr const char* metadata_table = "weir:metadata";
inline constexpr std::string_view metadata_key = "state";
inline constexpr std::string_view metadata_checksum_key = "checksum";

inline constexpr std::size_t checksum_size = sizeof(std::uint32_t);

inline std::uint32_t checksum_of(std::string_view key, std::string_view value) {
  return static_cast<std::uint32_t>(
      XXH3_64bits_withSeed(value.data(), value.size(), XXH3_64bits(key.data(), key.size())));
}

/// Of an entry as LMDB has it, whose value ends with its checksum.
inline bool is_intact(std::string_view key, std::string_view value) {
  if (value.size() < checksum_size) return false;
  const std::size_t size = value.size() - checksum_size;
  return load_big_endian<std::uint32_t>(value.substr(size)) ==
         checksum_of(key, value.substr(0, size));
}

/// `tables` has the names of all tables in their order, each with a blank after it.
inline std::string checksum_of_metadata(std::string_view tables, std::string_view metadata) {
  std::string bytes;
  append_big_endian(checksum_of(tables, metadata), bytes);
  return bytes;
}

}  // namespace weir::detail::lmdb

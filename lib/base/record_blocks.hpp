#pragma once

#include "base/clock.hpp"
#include "base/record_buffer.hpp"
#include "weir/detail/varints.hpp"

// Records one after another, as temporary files and snapshots hold them.

namespace weir::detail {

inline void append_record(const RecordBuffer::View& record, std::string& block) {
  for (const NullableBytes& bytes : {record.key, record.value}) {
    append_varint(bytes ? bytes->size() + 1 : 0, block);
    if (bytes) block += *bytes;
  }
  append_zigzag(millis(record.time), block);
}

/// It points into the block. Throws SerdeError.
inline RecordBuffer::View take_record(VarintReader& block) {
  const auto take_bytes = [&]() -> NullableBytes {
    const std::uint64_t size = block.varint();
    return size > 0 ? NullableBytes{block.take(size - 1)} : std::nullopt;
  };
  return {take_bytes(), take_bytes(), timestamp(block.zigzag())};
}

}  // namespace weir::detail

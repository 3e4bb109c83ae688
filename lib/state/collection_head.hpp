#pragma once

#include <cstdint>
#include <string>

#include "weir/detail/packing.hpp"

namespace weir::detail {

/// The entry that each collection has besides its elements.
struct CollectionHead {
  std::int64_t size = 0;
  /// Of a list: the position of the next element.
  std::int64_t next = 0;
  /// Elements of earlier generations have been cleared, and only wait to be erased.
  std::uint32_t generation = 0;
  bool has_cleared_elements = false;
};

struct CollectionHeadSerde {
  using Value = CollectionHead;

  static void encode(const CollectionHead& head, std::string& out) {
    append_big_endian(head.size, out);
    append_big_endian(head.next, out);
    append_big_endian(head.generation, out);
    out += head.has_cleared_elements ? '\1' : '\0';
  }
  static void decode(std::string_view bytes, CollectionHead& head) {
    Unpacker in{bytes};
    head = {in.number<std::int64_t>(), in.number<std::int64_t>(), in.number<std::uint32_t>(),
            in.take(1) == "\1"};
  }
};

}  // namespace weir::detail

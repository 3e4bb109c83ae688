#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Numbers in as few bytes as they need, as Protobuf writes them, for packs and compact values.

namespace weir::detail {

inline void append_varint(std::uint64_t number, std::string& out) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

inline void append_zigzag(std::int64_t number, std::string& out) {
  const auto bits = static_cast<std::uint64_t>(number);
  append_varint(number < 0 ? ~(bits << 1U) : bits << 1U, out);
}

inline void append_sized(std::string_view bytes, std::string& out) {
  append_varint(bytes.size(), out);
  out += bytes;
}

/// Throws SerdeError where the bytes are cut short.
class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes) : rest_{bytes} {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw_cut_short();
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(take(1).front()); }
  std::uint64_t varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t next = byte();
      number |= (next & 0x7fU) << shift;
      if (next < 0x80) return number;
    }
    throw_cut_short();
  }
  std::int64_t zigzag() {
    const std::uint64_t bits = varint();
    return static_cast<std::int64_t>((bits & 1U) != 0 ? ~(bits >> 1U) : bits >> 1U);
  }
  std::string_view sized() { return take(varint()); }

 private:
  [[noreturn]] static void throw_cut_short();

  std::string_view rest_;
};

}  // namespace weir::detail

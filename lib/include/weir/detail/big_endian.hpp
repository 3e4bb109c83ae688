#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace weir::detail {

template <std::integral T>
void store_big_endian(T value, char* out) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(value);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    out[i] = static_cast<char>(bits >> (8 * (sizeof(T) - 1 - i)));
  }
}

template <std::integral T>
void append_big_endian(T value, std::string& out) {
  std::array<char, sizeof(T)> bytes{};
  store_big_endian(value, bytes.data());
  out.append(bytes.data(), bytes.size());
}

template <std::integral T>
T load_big_endian(const char* bytes) {
  using Bits = std::make_unsigned_t<T>;
  Bits bits = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    bits = static_cast<Bits>((bits << 8U) | static_cast<unsigned char>(bytes[i]));
  }
  return static_cast<T>(bits);
}

/// From the front of `bytes`, which must be long enough.
template <std::integral T>
T load_big_endian(std::string_view bytes) {
  return load_big_endian<T>(&bytes.front());
}

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/detail/big_endian.hpp"
#include "weir/errors.hpp"
#include "weir/record.hpp"

// The fields of the records that stock processors keep for themselves. See docs/formats.md.

namespace weir::detail {

inline void pack(Timestamp time, std::string& out) {
  append_big_endian(time.time_since_epoch().count(), out);
}

/// A 32-bit length, which is -1 for null, and the bytes.
inline void pack(std::optional<std::string_view> bytes, std::string& out) {
  append_big_endian(bytes ? static_cast<std::int32_t>(bytes->size()) : -1, out);
  if (bytes) out += *bytes;
}

/// Each name and value. They come last, since nothing says how many there are.
inline void pack_headers(const Headers& headers, std::string& out) {
  for (const Header& header : headers) {
    pack(header.name, out);
    pack(header.value, out);
  }
}

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_{bytes} {}

  template <class Number>
  Number number() {
    return load_big_endian<Number>(take(sizeof(Number)));
  }
  Timestamp time() { return Timestamp{Duration{number<std::int64_t>()}}; }
  std::optional<std::string_view> bytes() {
    const auto size = number<std::int32_t>();
    if (size < 0) return std::nullopt;
    return take(static_cast<std::size_t>(size));
  }
  Headers headers() {
    Headers headers;
    while (!rest_.empty()) {
      headers.push_back({std::string{bytes().value_or("")}, std::nullopt});
      headers.back().value = bytes();
    }
    return headers;
  }
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw SerdeError{"a stored record is cut short"};
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace weir::detail

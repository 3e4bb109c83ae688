#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/time.hpp"

namespace weir::detail {

inline std::size_t size_of(NullableBytes bytes) { return bytes ? bytes->size() : 0; }

/// Encoded records, packed into blocks. They never move, and growing leaves no garbage behind.
class RecordBuffer {
 public:
  struct View {
    NullableBytes key;
    NullableBytes value;
    Timestamp time;
  };

  RecordBuffer() = default;
  RecordBuffer(RecordBuffer&&) noexcept = default;
  RecordBuffer& operator=(RecordBuffer&&) noexcept = default;
  ~RecordBuffer() = default;

  void add(NullableBytes key, NullableBytes value, Timestamp time) {
    const Header header{length_of(key), length_of(value), time};
    const std::size_t size = sizeof header + size_of(key) + size_of(value);
    char* out = places_.emplace_back(allot(size));
    std::memcpy(out, &header, sizeof header);
    if (key) key->copy(out + sizeof header, key->size());
    if (value) value->copy(out + sizeof header + size_of(key), value->size());
    bytes_ += size + sizeof out;
    ++size_;
  }

  /// All of a record lies there, so that a reader that jumps about waits for memory only once.
  [[nodiscard]] const char* place(std::size_t index) const { return places_[index]; }
  [[nodiscard]] static View at(const char* place) {
    Header header;
    std::memcpy(&header, place, sizeof header);
    const NullableBytes key = part(place + sizeof header, header.key_length);
    return {key, part(place + sizeof header + size_of(key), header.value_length), header.time};
  }
  [[nodiscard]] View operator[](std::size_t index) const { return at(place(index)); }

  /// Of the keys and values alone.
  [[nodiscard]] std::size_t payload_bytes() const {
    return bytes_ - (size_ * (sizeof(Header) + sizeof(char*)));
  }

  void raise_time(std::size_t index, Timestamp time) {
    Header header;
    std::memcpy(&header, places_[index], sizeof header);
    header.time = std::max(header.time, time);
    std::memcpy(places_[index], &header, sizeof header);
  }

  void truncate(std::size_t count) {
    for (; size_ > count; places_.pop_back()) {
      const View last = (*this)[--size_];
      const std::size_t size = sizeof(Header) + size_of(last.key) + size_of(last.value);
      bytes_ -= size + sizeof(char*);
      blocks_.back().used -= size;
      if (blocks_.back().used == 0) blocks_.pop_back();
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::uint32_t null = UINT32_MAX;

  struct Header {
    std::uint32_t key_length = 0;
    std::uint32_t value_length = 0;
    Timestamp time;
  };
  using Bytes = char[];  // NOLINT(*-avoid-c-arrays): a vector would zero them.
  struct Block {
    std::unique_ptr<Bytes> bytes;
    std::size_t capacity;
    std::size_t used = 0;
  };

  static std::uint32_t length_of(NullableBytes bytes) {
    return bytes ? static_cast<std::uint32_t>(bytes->size()) : null;
  }

  static NullableBytes part(const char* start, std::uint32_t length) {
    if (length == null) return std::nullopt;
    return std::string_view{start, length};
  }

  char* allot(std::size_t size) {
    if (blocks_.empty() || blocks_.back().capacity - blocks_.back().used < size) {
      const std::size_t usual = bytes_ < 8192 ? 2048 : 32'768;
      const std::size_t capacity = size > usual / 4 ? size : usual;
      blocks_.push_back({std::make_unique_for_overwrite<Bytes>(capacity), capacity});
    }
    Block& block = blocks_.back();
    return &block.bytes[std::exchange(block.used, block.used + size)];
  }

  std::vector<Block> blocks_;
  std::deque<char*> places_;
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
};

/// What a record adds to its key and value on the wire, at most, headers aside.
inline constexpr std::size_t record_overhead = 36;

}  // namespace weir::detail

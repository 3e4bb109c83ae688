#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weir/detail/codec.hpp"
#include "weir/time.hpp"

namespace weir::detail {

/// Encoded records, packed into one allocation.
class RecordBuffer {
 public:
  struct View {
    NullableBytes key;
    NullableBytes value;
    Timestamp time;
  };

  void add(NullableBytes key, NullableBytes value, Timestamp time) {
    slots_.push_back({bytes_.size(), length_of(key), length_of(value), time});
    if (key) bytes_.append(*key);
    if (value) bytes_.append(*value);
  }

  [[nodiscard]] View operator[](std::size_t index) const {
    const Slot& slot = slots_[index];
    const std::size_t value_start = slot.start + (slot.key_length == null ? 0 : slot.key_length);
    return {part(slot.start, slot.key_length), part(value_start, slot.value_length), slot.time};
  }

  void truncate(std::size_t count) {
    if (count >= slots_.size()) return;
    bytes_.resize(slots_[count].start);
    slots_.resize(count);
  }

  void reserve(std::size_t count, std::size_t bytes) {
    slots_.reserve(count);
    bytes_.reserve(bytes);
  }

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  [[nodiscard]] bool empty() const { return slots_.empty(); }
  [[nodiscard]] std::size_t payload_bytes() const { return bytes_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size() + (slots_.size() * sizeof(Slot)); }

 private:
  static constexpr std::uint32_t null = UINT32_MAX;

  struct Slot {
    std::size_t start;
    std::uint32_t key_length;
    std::uint32_t value_length;
    Timestamp time;
  };

  static std::uint32_t length_of(NullableBytes bytes) {
    return bytes ? static_cast<std::uint32_t>(bytes->size()) : null;
  }

  [[nodiscard]] NullableBytes part(std::size_t start, std::uint32_t length) const {
    if (length == null) return std::nullopt;
    return std::string_view{bytes_.data() + start, length};
  }

  std::string bytes_;
  std::vector<Slot> slots_;
};

/// What a record adds to its key and value on the wire, at most, headers aside.
inline constexpr std::size_t record_overhead = 36;

inline std::size_t size_of(NullableBytes bytes) { return bytes ? bytes->size() : 0; }

}  // namespace weir::detail

#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/record_buffer.hpp"
#include "state/key_layout.hpp"

namespace weir::detail {

/// Records in a changelog's form.
using Changes = std::shared_ptr<const RecordBuffer>;

/// Each key's last change among changelog records, under its local key and in that order.
class LastChanges {
 public:
  LastChanges() = default;
  /// Windows that have expired at `clock` are left out. `local` comes last, and has local keys.
  LastChanges(std::vector<Changes> batches, const KeyLayout& layout, std::int64_t clock,
              Changes local = nullptr);

  [[nodiscard]] std::size_t size() const { return order_.size(); }
  /// The change at `index`, in a walk that will soon want those after it. Its key is never null.
  [[nodiscard]] RecordBuffer::View walk(std::size_t index) const;

 private:
  static constexpr std::size_t held_bytes = 15;

  /// Holds the first bytes that can differ, so that most of sorting follows no pointer.
  struct SortKey {
    /// The last is how many of the others are the key's, plus one if the key has more.
    std::array<unsigned char, held_bytes + 1> bytes;
    const char* record;
  };

  static std::strong_ordering compare(const SortKey& a, const SortKey& b);
  static void sort(std::span<SortKey> keys, std::span<SortKey> spare, std::size_t offset,
                   std::size_t byte);
  static SortKey sort_key(const char* record, std::size_t offset);
  /// Gives how many bytes all keys share at their start.
  std::size_t list_keys();

  std::vector<Changes> batches_;
  std::vector<SortKey> order_;
};

}  // namespace weir::detail

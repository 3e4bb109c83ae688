#pragma once

#include <map>
#include <memory>
#include <string>

#include "state/last_changes.hpp"

// A value that is too large for a changelog's record is logged in parts, and then a summary under
// its own key. Local files hold it whole. docs/formats.md has the layout.

namespace weir::detail {

inline constexpr std::size_t largest_value = 64U << 20U;
/// What the keys of parts and the values of summaries begin with.
inline constexpr std::string_view parts_mark{"\xff\0weir.parts\0\xff\x9c\x37", 16};

/// By changelog key: how many parts its value has. It has 0 if the log has lacked one.
using LargeValues = std::map<std::string, std::uint32_t, std::less<>>;

inline bool has_parts_mark(NullableBytes bytes) {
  return bytes && !bytes->empty() && bytes->front() == parts_mark.front() &&
         bytes->starts_with(parts_mark);
}
/// Whether a changelog's record is other than an entry as it is.
inline bool is_of_parts(NullableBytes key, NullableBytes value) {
  return has_parts_mark(key) || has_parts_mark(value);
}
/// The changelog key of the entry that a record belongs to.
std::string_view entry_key_of(std::string_view record_key);
bool is_part(std::string_view record_key);
/// Takes out the windows that have expired at `clock`.
void forget_expired(LargeValues& values, const KeyLayout& layout, std::int64_t clock);

/// Turns a store's changes into its changelog's records.
class ValueSplitter {
 public:
  explicit ValueSplitter(const std::shared_ptr<const LargeValues>& logged = nullptr)
      : logged_{logged ? *logged : LargeValues{}} {}

  /// Also erases the parts that the key no longer needs. Throws Error past `largest_value`.
  void add(const RecordBuffer::View& change, std::size_t max_record_bytes, RecordBuffer& records) {
    if (logged_.empty() && !is_of_parts(change.key, change.value) &&
        size_of(change.key) + size_of(change.value) + record_overhead <= max_record_bytes)
        [[likely]]
      return records.add(change.key, change.value, change.time);
    add_with_care(change, max_record_bytes, records);
  }
  void forget_expired(const KeyLayout& layout, std::int64_t clock) {
    detail::forget_expired(logged_, layout, clock);
  }
  /// A key whose value could not be put together.
  [[nodiscard]] std::optional<std::string> torn_key() const;

 private:
  void add_with_care(const RecordBuffer::View& change, std::size_t max_record_bytes,
                     RecordBuffer& records);

  LargeValues logged_;
};

/// Turns a changelog's records, in their order, back into changes.
class ValueJoiner {
 public:
  /// Keeps `logged` up to date.
  Changes join(Changes records, LargeValues& logged);
  /// Whether it holds parts that a reader who began here would miss.
  [[nodiscard]] bool is_midway() const { return count_ > 0; }

 private:
  void take_part(std::string_view record_key, std::string_view bytes);

  std::string key_;
  std::string value_;
  std::uint32_t count_ = 0;
};

}  // namespace weir::detail

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "state/key_range.hpp"
#include "weir/detail/graph.hpp"

namespace weir::detail {

/// A version that erases its key must be kept too, so it is an empty entry with this time.
inline constexpr Timestamp erasure_time = no_time;

/// Converts between a store's keys, its changelog's (Kafka Streams' forms) and its local ones.
///
/// Windows and sessions lie locally in segments of time, each ordered by key. So one key's windows
/// take a few seeks, and expiry cuts whole segments off the front. Timers lie by time, and
/// versions by key and then time. A collection's elements lie by key, generation and subkey.
class KeyLayout {
 public:
  /// A key taken apart. `time` is a window's start, a session's end, or a timer's or a version's
  /// time; `extra` is a window's sequence number or a session's start. In a collection it is an
  /// element's generation, or `head`, `cleared` or `packed`.
  struct Parts {
    std::string_view key;
    std::int64_t time = 0;
    std::int64_t extra = 0;
    std::string_view subkey = {};
  };
  static constexpr std::int64_t head = -1;
  static constexpr std::int64_t cleared = -2;
  /// See packed_elements.hpp.
  static constexpr std::int64_t packed = -3;

  explicit KeyLayout(const StoreSpec& store);
  /// Good only for taking keys apart. Throws Error.
  static KeyLayout from_signature(std::string_view signature);

  /// Whether all three forms of a key are the same bytes.
  [[nodiscard]] bool is_plain() const { return kind_ == StoreKind::key_value; }
  [[nodiscard]] bool is_of_collections() const {
    return kind_ == StoreKind::map || kind_ == StoreKind::list;
  }
  /// Whether a local key is also the changelog's.
  [[nodiscard]] bool has_one_form() const { return is_plain() || is_of_collections(); }
  [[nodiscard]] bool is_versioned() const { return kind_ == StoreKind::versioned; }
  [[nodiscard]] bool is_of_sessions() const { return kind_ == StoreKind::session; }
  [[nodiscard]] bool is_segmented() const { return segment_width_ > 0; }
  /// Differs between two stores whose local keys do.
  [[nodiscard]] std::string signature() const;
  /// Whether it can go on from a table with that signature.
  [[nodiscard]] bool takes_over(std::string_view signature) const;

  [[nodiscard]] Parts parts_of(const StoreKey& key) const;
  [[nodiscard]] StoreKey store_key(const Parts& parts) const;

  void append_local(const Parts& parts, std::string& out) const;
  [[nodiscard]] Parts parse_local(std::string_view local, std::string& scratch) const;
  void append_changelog(const Parts& parts, std::string& out) const;
  /// Empty if the bytes are no key of such a store.
  [[nodiscard]] std::optional<Parts> parse_changelog(std::string_view key, Timestamp time) const;

  [[nodiscard]] static KeyRange all_elements();

  /// What the local keys of one key's versions start with.
  [[nodiscard]] static std::string versions_of(std::string_view key);
  [[nodiscard]] static std::string_view without_time(std::string_view local);

  [[nodiscard]] std::int64_t segment_of(std::int64_t time) const { return time / segment_width_; }
  [[nodiscard]] static std::int64_t segment_of_local(std::string_view local);
  /// Still escaped.
  [[nodiscard]] static std::string_view key_of_local(std::string_view local);
  [[nodiscard]] static std::int64_t time_of_local(std::string_view local);
  [[nodiscard]] static std::int64_t extra_of_local(std::string_view local);
  [[nodiscard]] static std::string segment_start(std::int64_t segment);
  /// Where a key's entries from `time` on start within a segment.
  [[nodiscard]] static std::string position(std::int64_t segment, std::string_view key,
                                            std::uint64_t time);
  static void move_to_segment(std::int64_t segment, std::string& local);
  /// Makes a window's or a session's local key that of another with the same key.
  void move_to(std::int64_t time, std::int64_t extra, std::string& local) const;

  /// The earliest time that has not expired when the store's clock reads `clock`.
  [[nodiscard]] std::int64_t earliest_live(std::int64_t clock) const {
    return clock < retention_ ? 0 : clock - retention_ + 1;
  }
  /// All local keys below this have expired.
  [[nodiscard]] std::string expired_below(std::int64_t clock) const;

 private:
  [[nodiscard]] std::optional<Parts> parse_of_collection(std::string_view key) const;

  StoreKind kind_;
  bool takes_packed_;
  Duration window_size_;
  std::int64_t retention_;
  std::int64_t segment_width_ = 0;
  /// What makes its values other than their records' bytes.
  std::string signature_suffix_;
};

}  // namespace weir::detail

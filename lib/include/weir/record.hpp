#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/detail/access.hpp"
#include "weir/detail/erased_record.hpp"
#include "weir/time.hpp"

namespace weir {

/// The type of a key or value that carries nothing.
struct Unit {
  friend auto operator<=>(Unit, Unit) = default;
};

/// One header of a record.
struct Header {
  std::string name;                  ///< The name, in UTF-8.
  std::optional<std::string> value;  ///< The value, which may be any bytes. It is absent for null.

  friend bool operator==(const Header&, const Header&) = default;
};

/// A record's headers, in the order in which Kafka has them. A name may repeat.
using Headers = std::vector<Header>;

/// A value with the headers of its record; see `serde::with_headers`.
template <class Value>
struct WithHeaders {
  Value value;           ///< What the inner serde reads and writes.
  Headers headers = {};  ///< The headers, which a store keeps with the value.

  friend bool operator==(const WithHeaders&, const WithHeaders&) = default;
};

/// Where the input record that is being processed came from. In a callback that no record caused,
/// the topic is empty and both numbers are -1.
struct Origin {
  std::string_view topic;       ///< The topic's name, which lasts as long as the call.
  std::int32_t partition = -1;  ///< The partition of that topic.
  /// The offset in that partition. A repartition holds its rows in packs, so there it is 10¹⁵, plus
  /// 1,000 times the pack's offset, plus the row's index in the pack.
  std::int64_t offset = -1;
  /// Whether the offset names the same record after a crash, no other offset does, and records come
  /// in the order of their offsets. That is so for input records that wait for no watermark.
  bool is_stable = false;
};

/// What a serde is told, if its `encode` or `decode` takes a third argument.
struct SerdeContext {
  std::string_view topic;      ///< The topic of the bytes. For a store, it is the changelog.
  bool is_key = false;         ///< Whether the bytes are a key's, and not a value's.
  Headers* headers = nullptr;  ///< The record's headers, which a serde may change. Null in a store.
};

/// A view of one record, valid during the call that it is passed to.
template <class Key, class Value>
class Record {
 public:
  /// Only Weir makes records.
  explicit Record(const detail::ErasedRecord& record) : record_{&record} {}

  /// The decoded key. Copy it to keep it.
  [[nodiscard]] const Key& key() const { return *static_cast<const Key*>(record_->key); }
  /// The decoded value. Copy it to keep it.
  [[nodiscard]] const Value& value() const { return *static_cast<const Value*>(record_->value); }
  /// The record's event time, as its source or the step before has set it.
  [[nodiscard]] Timestamp time() const { return record_->time; }
  /// The headers of the input record, unless an earlier step has given others.
  [[nodiscard]] const Headers& headers() const { return *record_->headers; }
  /// The place of the input record that this one stems from.
  [[nodiscard]] const Origin& origin() const { return *record_->origin; }

 private:
  friend struct detail::Access;

  const detail::ErasedRecord* record_;
};

}  // namespace weir

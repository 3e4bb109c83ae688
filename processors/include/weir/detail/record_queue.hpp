#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/detail/time_queue.hpp"
#include "weir/processor.hpp"

namespace weir::detail {

/// Whole records in a byte store: by time, then by key, and then in order of arrival.
template <class Key, class Value>
class RecordQueue {
 public:
  RecordQueue(ByteStore store, Serde<Key> key, Serde<Value> value)
      : queue_{store}, key_{std::move(key)}, value_{std::move(value)} {}

  /// `topic` is what the serdes are told.
  void init(Context& context, std::string topic) {
    context_ = &context;
    topic_ = std::move(topic);
    sequence_ = &saved_sequence(context);
    queue_.resume();
  }

  /// `Timestamp::max()` if it is empty.
  [[nodiscard]] Timestamp earliest() const { return queue_.earliest(); }

  void add(const Record<Key, Value>& record) {
    const auto key = key_.to_bytes(record.key(), {topic_, true});
    std::string place = key.value_or("");
    append_big_endian(++*sequence_, place);
    std::string bytes;
    pack(key, bytes);
    pack(value_.to_bytes(record.value(), {topic_}), bytes);
    pack_headers(record.headers(), bytes);
    queue_.append(record.time(), place, bytes);
  }

  /// Gives the key, value, time and headers of each record up to `until` to `use`, as a row of its
  /// own. False if it has stopped at `limit` records.
  template <class Use>
  bool take(Timestamp until, std::size_t limit, const Use& use) {
    return queue_.take(until, limit, [&](Timestamp time, std::string_view, std::string_view bytes) {
      Unpacker in{bytes};
      const auto key_bytes = in.bytes();
      const std::string_view name = key_bytes.value_or("");
      const Key key = from_stored_bytes(key_, key_bytes, {topic_, true}, context_->name(), name);
      const Value value = from_stored_bytes(value_, in.bytes(), {topic_}, context_->name(), name);
      const Headers headers = in.headers();
      context_->isolate(key, value, time, [&] { use(key, value, time, headers); });
    });
  }

 private:
  TimeQueue queue_;
  Serde<Key> key_;
  Serde<Value> value_;
  Context* context_ = nullptr;
  std::string topic_;
  std::int64_t* sequence_ = nullptr;
};

}  // namespace weir::detail

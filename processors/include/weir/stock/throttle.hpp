#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weir/detail/own_time.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/detail/time_queue.hpp"
#include "weir/serde.hpp"
#include "weir/stock/table.hpp"

namespace weir::stock {

/// Holds a row's changes for `interval` of event time after the first, and then forwards the last,
/// with its headers. Kafka Streams calls this `suppress(untilTimeLimit)`.
template <class Key, class Value>
class Throttle final : public Processor<Key, Change<Value>>, public TableOutputs<Key, Value> {
 public:
  static constexpr bool goes_by_watermark = true;  ///< It has a schedule on the watermark.
  static constexpr bool takes_any_order = true;    ///< It compares times itself.
  static constexpr bool delays_rows = true;        ///< Rows go on later, under their own times.

  /// The store holds the rows that wait; the serdes encode them for it.
  Throttle(ByteStore buffer, Serde<Key> key, Serde<Value> value, Duration interval)
      : queue_{buffer}, key_{std::move(key)}, value_{std::move(value)}, interval_{interval} {}

  void init(Context& context) override {
    context_ = &context;
    topic_ = detail::changelog_of(context);
    time_.init(context, [this] { return release(time_.get() - interval_, detail::rows_a_call); });
    queue_.resume();
    context.hold_watermark(queue_.earliest());
    context.at_end([this] { release(Timestamp::max()); });
  }

  void process(const Record<Key, Change<Value>>& record) override {
    time_.raise(record.time());
    const std::string key = key_.to_bytes(record.key(), {topic_, true}).value_or("");
    bool is_first = false;
    queue_.store().update("k" + key, [&](std::string& held) {
      is_first = held.empty();
      std::string row;
      // After a change that was left out, the row goes on from what was last forwarded.
      const auto known =
          is_first && this->changes.is_wired() ? queue_.store().get("f" + key) : std::nullopt;
      if (is_first && !known) {
        pack(record.value().previous, row);
      } else {
        detail::pack(detail::Unpacker{known ? *known : held}.bytes(), row);
      }
      pack(record.value().value, row);
      detail::pack_headers(record.headers(), row);
      held = std::move(row);
    });
    if (is_first) queue_.append(record.time(), key, "");
    release(time_.get() - interval_);
  }

 private:
  void pack(const Value* value, std::string& row) const {
    detail::pack(value != nullptr ? value_.to_bytes(*value, {topic_}) : std::nullopt, row);
  }

  std::optional<Value> unpack(detail::Unpacker& row, std::string_view key) const {
    const auto bytes = row.bytes();
    if (!bytes) return std::nullopt;
    return detail::from_stored_bytes(value_, bytes, {topic_}, context_->name(), key);
  }

  bool release(Timestamp until, std::size_t limit = SIZE_MAX) {
    const bool is_done = queue_.take(until, limit, [this](Timestamp, std::string_view key, auto) {
      forward_held(std::string{key});
    });
    context_->hold_watermark(queue_.earliest());
    return is_done;
  }

  void forward_held(const std::string& key_bytes) {
    ByteStore& store = queue_.store();
    const Stamped<std::string> held = store.get_stamped("k" + key_bytes).value();
    store.erase("k" + key_bytes);
    detail::Unpacker row{held.value};
    const std::optional<Value> previous = unpack(row, key_bytes);
    const std::size_t previous_size = held.value.size() - row.rest().size();
    const std::optional<Value> value = unpack(row, key_bytes);
    const Headers headers = row.headers();
    const Key key =
        detail::from_stored_bytes(key_, key_bytes, {topic_, true}, context_->name(), key_bytes);
    const bool is_sent = context_->isolate(key, value, held.time, [&] {
      this->out.forward(key, value, held.time, headers);
      this->changes.forward(key, {detail::unless_null(value), detail::unless_null(previous)},
                            held.time, headers);
    });
    if (!this->changes.is_wired()) return;
    is_sent ? void(store.erase("f" + key_bytes))
            : store.put("f" + key_bytes, held.value.substr(0, previous_size));
  }

  detail::TimeQueue queue_;
  Serde<Key> key_;
  Serde<Value> value_;
  Duration interval_;
  Context* context_ = nullptr;
  std::string topic_;
  detail::OwnTime time_;
};

}  // namespace weir::stock

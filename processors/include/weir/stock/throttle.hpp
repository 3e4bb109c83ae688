#pragma once

#include <optional>
#include <string>

#include "weir/detail/own_time.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/time_queue.hpp"
#include "weir/serde.hpp"
#include "weir/stock/table.hpp"

namespace weir::stock {

/// Holds a row's changes for `interval` of event time after the first, and then forwards the last,
/// with no headers. Kafka Streams calls this `suppress(untilTimeLimit)`.
template <class Key, class Value>
class Throttle final : public Processor<Key, Change<Value>>, public TableOutputs<Key, Value> {
 public:
  Throttle(ByteStore buffer, Serde<Key> key, Serde<Value> value, Duration interval)
      : queue_{buffer}, key_{std::move(key)}, value_{std::move(value)}, interval_{interval} {}

  void init(Context& context) override {
    topic_ = detail::changelog_of(context);
    time_.init(context, [this] { release(time_.get() - interval_); });
    context.at_end([this] { release(Timestamp::max()); });
  }

  void process(const Record<Key, Change<Value>>& record) override {
    time_.raise(record.time());
    const std::string key = key_.to_bytes(record.key(), {topic_, true}).value_or("");
    bool is_first = false;
    queue_.store().update("k" + key, [&](std::string& held) {
      is_first = held.empty();
      std::string row;
      is_first ? pack(record.value().previous, row)
               : detail::pack(detail::Unpacker{held}.bytes(), row);
      pack(record.value().value, row);
      held = std::move(row);
    });
    if (is_first) queue_.append(record.time(), key, "");
    release(time_.get() - interval_);
  }

 private:
  void pack(const Value* value, std::string& row) const {
    detail::pack(value != nullptr ? value_.to_bytes(*value, {topic_}) : std::nullopt, row);
  }

  std::optional<Value> unpack(detail::Unpacker& row) const {
    const auto bytes = row.bytes();
    return bytes ? std::optional{value_.from_bytes(bytes, {topic_})} : std::nullopt;
  }

  void release(Timestamp until) {
    if (queue_.earliest() > until) return;
    for (const auto& entry : queue_.scan()) {
      detail::Unpacker place = detail::TimeQueue::unpack(entry.key());
      if (const Timestamp since = place.time(); since > until) return queue_.set_earliest(since);
      const std::string name = "k" + std::string{place.rest()};
      const Stamped<std::string> held = queue_.store().get_stamped(name).value();
      queue_.store().erase(name);
      queue_.store().erase(entry.key());
      detail::Unpacker row{held.value};
      const std::optional<Value> previous = unpack(row);
      const std::optional<Value> value = unpack(row);
      const Key key = key_.from_bytes(place.rest(), {topic_, true});
      this->out.forward(key, value, held.time, {});
      this->changes.forward(key, {detail::unless_null(value), detail::unless_null(previous)},
                            held.time, {});
    }
    queue_.set_earliest(Timestamp::max());
  }

  detail::TimeQueue queue_;
  Serde<Key> key_;
  Serde<Value> value_;
  Duration interval_;
  std::string topic_;
  detail::OwnTime time_;
};

}  // namespace weir::stock

#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>

#include "weir/detail/key_bytes.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/processor.hpp"
#include "weir/stores.hpp"

namespace weir::stock {

/// Lets the first record with each id through, and drops the others with the reason "duplicate".
/// The store's time to live is how long, in event time, an id is remembered.
template <class Key, class Value>
class Deduplicate final : public Processor<Key, Value> {
 public:
  /// Gives a record's id.
  using Identify = std::function<std::string(const Key&, const Value&)>;

  Output<Key, Value> out;  ///< The first record of each id.

  /// The id is the key, followed by what `identify` gives unless that is empty.
  Deduplicate(KeyValueStore<std::string, bool> seen, Serde<Key> key, Identify identify)
      : seen_{seen}, keys_{std::move(key)}, identify_{std::move(identify)} {}

  void init(Context& context) override {
    context_ = &context;
    keys_.init(detail::changelog_of(context));
  }

  void process(const Record<Key, Value>& record) override {
    std::string id = keys_.of(record.key());
    if (identify_) id += identify_(record.key(), record.value());
    const Timestamp now =
        std::max(record.time(), std::min(context_->stream_time(), context_->watermark()));
    const auto latest = seen_.get_stamped(id);
    if (latest && is_repeated(id, now, latest->time)) return context_->drop("duplicate");
    const auto [earlier, later] = std::minmax({now, latest ? latest->time : now});
    if (latest) seen_.put(earlier_key(id, span_of(earlier)), true, earlier);
    seen_.put(id, true, later);
    out.forward(record.key(), record.value());
  }

 private:
  // While partitions are far apart, an id's uses come out of order and none may expire. The latest
  // is kept under the id, and each other under the span of time that it lies in.

  [[nodiscard]] std::int64_t span_of(Timestamp time) const {
    return time.time_since_epoch() / within_;
  }
  static std::string earlier_key(const std::string& id, std::int64_t span) {
    std::string key{"\x80"};
    detail::append_big_endian(span, key);
    return key += id;
  }

  [[nodiscard]] bool is_repeated(const std::string& id, Timestamp now, Timestamp latest) const {
    const auto is_near = [&](Timestamp time) { return std::chrono::abs(now - time) < within_; };
    if (is_near(latest) || now > latest) return is_near(latest);
    return std::ranges::any_of(std::array{-1, 0, 1}, [&](int step) {
      const auto earlier = seen_.get_stamped(earlier_key(id, span_of(now) + step));
      return earlier && is_near(earlier->time);
    });
  }

  KeyValueStore<std::string, bool> seen_;
  detail::KeyBytes<Key> keys_;
  Identify identify_;
  Duration within_ = seen_.time_to_live().value_or(Duration::max());
  Context* context_ = nullptr;
};

}  // namespace weir::stock

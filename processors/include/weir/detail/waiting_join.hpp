#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/key_bytes.hpp"
#include "weir/detail/nulls.hpp"
#include "weir/detail/row_finder.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/processor.hpp"
#include "weir/stock/join.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// Joins each record once, as soon as a table has its row. Null keys and values are dropped.
template <class Key, class Value, class Row, class Result>
class WaitingJoin final : public Processor<Key, Value> {
  using Joiner = stock::Joiner<Bare<Value>, Row, Result>;

 public:
  Output<Key, Result> out;

  WaitingJoin(ByteStore waiting, ReadOnlyStore<Bare<Key>, Row> rows, Serde<Bare<Key>> key,
              Serde<Bare<Value>> value, Joiner joiner)
      : waiting_{waiting},
        rows_{rows},
        keys_{std::move(key)},
        value_{std::move(value)},
        joiner_{std::move(joiner)} {}

  void init(Context& context) override {
    context_ = &context;
    topic_ = changelog_of(context, "-waiting");
    keys_.init(topic_);
    sequence_ = &saved_sequence(context);
  }

  void process(const Record<Key, Value>& record) override {
    const auto* key = unless_null(record.key());
    const auto* value = unless_null(record.value());
    if (key == nullptr) return context_->drop("null key");
    if (value == nullptr) return context_->drop("null value");
    if (const Row* row = rows_.find(key, record.time())) {
      return out.forward(record.key(), joiner_(value, row),
                         std::max(record.time(), rows_.row_time()));
    }
    std::string bytes;
    pack(value_.to_bytes(*value, {topic_}), bytes);
    pack_headers(record.headers(), bytes);
    std::string& place = keys_.of(*key);
    append_big_endian(++*sequence_, place);
    waiting_.put(place, bytes, record.time());
  }

  /// The row is read from the table, since a versioned one also forwards those that it has
  /// replaced.
  void on_row(const Record<Bare<Key>, std::optional<Row>>& change) {
    const Key& key = change.key();
    const Row* row = nullptr;
    for (const auto& entry : waiting_.prefix(keys_.of(change.key()))) {
      if (row == nullptr) row = rows_.find(&change.key(), change.time());
      if (row == nullptr) return;
      Unpacker in{entry.value()};
      const auto value =
          from_stored_bytes(value_, in.bytes(), {topic_}, context_->name(), entry.key());
      const Timestamp time = std::max(entry.time(), rows_.row_time());
      const Headers headers = in.headers();
      waiting_.erase(entry.key());
      context_->isolate(key, value, time,
                        [&] { out.forward(key, joiner_(&value, row), time, headers); });
    }
  }

 private:
  ByteStore waiting_;
  RowFinder<Bare<Key>, Row> rows_;
  KeyBytes<Bare<Key>> keys_;
  Serde<Bare<Value>> value_;
  Joiner joiner_;
  Context* context_ = nullptr;
  std::string topic_;
  std::int64_t* sequence_ = nullptr;
};

}  // namespace weir::detail

#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "weir/collections.hpp"
#include "weir/detail/nulls.hpp"
#include "weir/detail/own_stores.hpp"
#include "weir/detail/row_finder.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/processor.hpp"
#include "weir/stock/join.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// The value stays encoded, since its type may hold views of the record.
struct WaitingRecord {
  std::optional<std::string> value;
  Headers headers;
};

struct WaitingRecordSerde : OfBufferedValues {
  using Value = WaitingRecord;

  static void encode(const WaitingRecord& record, std::string& out) {
    pack(record.value, out);
    pack_headers(record.headers, out);
  }
  static void decode(std::string_view bytes, WaitingRecord& record) {
    Unpacker in{bytes};
    record.value = in.bytes();
    record.headers = in.headers();
  }
};

/// Joins each record once, as soon as a table has its row. Null keys and values are dropped.
template <class Key, class Value, class Row, class Result>
class WaitingJoin final : public Processor<Key, Value> {
  using Joiner = stock::Joiner<Bare<Value>, Row, Result>;

 public:
  Output<Key, Result> out;

  WaitingJoin(ListStore<Bare<Key>, WaitingRecord> waiting, ReadOnlyStore<Bare<Key>, Row> rows,
              Serde<Bare<Key>> key, Serde<Bare<Value>> value, Joiner joiner)
      : waiting_{waiting},
        rows_{rows},
        key_{std::move(key)},
        value_{std::move(value)},
        joiner_{std::move(joiner)} {}

  void init(Context& context) override {
    context_ = &context;
    topic_ = changelog_of(context, "-waiting");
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
    waiting_.at(*key).push_back({value_.to_bytes(*value, {topic_}), record.headers()},
                                record.time());
  }

  /// The row is read from the table, since a versioned one also forwards those that it has
  /// replaced.
  void on_row(const Record<Bare<Key>, std::optional<Row>>& change) {
    const Key& key = change.key();
    auto waiting = waiting_.at(change.key());
    const Row* row = waiting.empty() ? nullptr : rows_.find(&change.key(), change.time());
    if (row == nullptr) return;
    const std::string name = key_.to_bytes(change.key(), {topic_, true}).value_or("");
    for (const auto& entry : waiting.all()) {
      const WaitingRecord& record = entry.value();
      const auto value = from_stored_bytes(value_, record.value, {topic_}, context_->name(), name);
      const Timestamp time = std::max(entry.time(), rows_.row_time());
      context_->isolate(key, value, time,
                        [&] { out.forward(key, joiner_(&value, row), time, record.headers); });
    }
    waiting.clear();
  }

 private:
  ListStore<Bare<Key>, WaitingRecord> waiting_;
  RowFinder<Bare<Key>, Row> rows_;
  Serde<Bare<Key>> key_;
  Serde<Bare<Value>> value_;
  Joiner joiner_;
  Context* context_ = nullptr;
  std::string topic_;
};

}  // namespace weir::detail

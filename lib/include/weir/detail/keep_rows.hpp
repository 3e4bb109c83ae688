#pragma once

#include <optional>

#include "weir/processor.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// Fills a global store with each key's latest row, in the bytes that the store's serdes write.
template <class Key, class Row>
class KeepRows final : public Processor<std::optional<Key>, std::optional<Row>> {
 public:
  explicit KeepRows(KeyValueStore<Key, Row> rows) : rows_{rows} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<std::optional<Key>, std::optional<Row>>& record) override {
    const std::optional<Key>& key = record.key();
    const std::optional<Row>& row = record.value();
    if (!key) return context_->drop("null key");
    row ? rows_.put(*key, *row) : void(rows_.erase(*key));
  }

 private:
  KeyValueStore<Key, Row> rows_;
  Context* context_ = nullptr;
};

}  // namespace weir::detail

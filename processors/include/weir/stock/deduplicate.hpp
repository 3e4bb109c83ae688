#pragma once

#include <functional>
#include <string>
#include <utility>

#include "weir/processor.hpp"
#include "weir/stores.hpp"

namespace weir::stock {

/// Lets the first record with each id through, and counts the others as "duplicate". The store's
/// time to live is how long, in stream time, an id is remembered.
template <class Key, class Value>
class Deduplicate final : public Processor<Key, Value> {
 public:
  using Identify = std::function<std::string(const Key&, const Value&)>;

  Output<Key, Value> out;

  Deduplicate(KeyValueStore<std::string, bool> seen, Identify identify)
      : seen_{seen}, identify_{std::move(identify)} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<Key, Value>& record) override {
    const std::string id = identify_(record.key(), record.value());
    if (seen_.contains(id)) return context_->drop("duplicate");
    seen_.put(id, true, context_->stream_time());
    out.forward(record.key(), record.value());
  }

 private:
  KeyValueStore<std::string, bool> seen_;
  Identify identify_;
  Context* context_ = nullptr;
};

}  // namespace weir::stock

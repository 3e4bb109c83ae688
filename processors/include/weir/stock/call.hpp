#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "weir/detail/pending_calls.hpp"
#include "weir/detail/store_topic.hpp"
#include "weir/detail/stored_bytes.hpp"
#include "weir/processor.hpp"

namespace weir::stock {

/// Has a function start a call for each record, and forwards the result under the record's key,
/// time and headers. Records wait in the store, whose name it must have, so a task's next owner
/// calls them again.
template <class Key, class Value, class Result>
class Call final : public Processor<Key, Value> {
 public:
  /// Starts one call. It must not block, and must copy what it keeps of the key and the value. An
  /// exception from it counts as `Reply::fail`.
  using Function = std::function<void(const Key&, const Value&, const Reply<Result>&)>;

  static constexpr bool delays_rows = true;  ///< Results come later, under their records' times.

  Output<Key, Result> out;  ///< Each result, with its record's key, time and headers.

  /// The store holds the records that wait; the serdes encode them for it.
  Call(ByteStore pending, Serde<Key> key, Serde<Value> value, Function function,
       const CallOptions& options = {})
      : store_{pending},
        key_{std::move(key)},
        value_{std::move(value)},
        function_{std::move(function)},
        options_{options} {}

  void init(Context& context) override {
    name_ = context.name();
    topic_ = detail::changelog_of(context);
    const auto call = [this](Bytes key, Bytes value, std::shared_ptr<detail::CallAttempt> attempt) {
      function_(decode(key),
                detail::from_stored_bytes(value_, value, {topic_}, name_, key.value_or("")),
                detail::Access::make<Reply<Result>>(std::move(attempt)));
    };
    const auto forward = [this](Bytes key, const void* result) {
      out.forward(decode(key), *static_cast<const Result*>(result));
    };
    calls_ = detail::resume_calls(context, store_, options_, {call, forward});
  }

  void process(const Record<Key, Value>& record) override {
    calls_->add(key_.to_bytes(record.key(), {topic_, true}),
                value_.to_bytes(record.value(), {topic_}), record.time(), record.headers(),
                record.origin());
  }

 private:
  using Bytes = detail::NullableBytes;

  [[nodiscard]] Key decode(Bytes key) const {
    return detail::from_stored_bytes(key_, key, {topic_, true}, name_, key.value_or(""));
  }

  ByteStore store_;
  Serde<Key> key_;
  Serde<Value> value_;
  Function function_;
  CallOptions options_;
  std::string name_;
  std::string topic_;
  std::unique_ptr<detail::PendingCalls> calls_;
};

}  // namespace weir::stock

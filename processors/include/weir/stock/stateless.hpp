#pragma once

#include <functional>
#include <utility>

#include "weir/processor.hpp"

namespace weir::stock {

/// Sends the records that pass a test to `out`, and the others to `rest`.
template <class Key, class Value>
class Filter final : public Processor<Key, Value> {
 public:
  /// True lets a record pass.
  using Test = std::function<bool(const Key&, const Value&)>;

  Output<Key, Value> out{may_be_unwired};   ///< The records that pass.
  Output<Key, Value> rest{may_be_unwired};  ///< The records that fail.

  /// Each task has its own copy of the test.
  explicit Filter(Test test) : test_{std::move(test)} {}

  void process(const Record<Key, Value>& record) override {
    (test_(record.key(), record.value()) ? out : rest).forward(record.key(), record.value());
  }

 private:
  Test test_;
};

/// Lets a function forward any number of records for each one. The fluent maps, `peek` and
/// `for_each` are made of it.
template <class Key, class Value, class NewKey, class NewValue>
class Transform final : public Processor<Key, Value> {
 public:
  /// Forwards through its third argument.
  using Function = std::function<void(const Key&, const Value&, const Output<NewKey, NewValue>&)>;

  Output<NewKey, NewValue> out;  ///< What the function forwards.

  /// Each task has its own copy of the function.
  explicit Transform(Function function) : function_{std::move(function)} {}

  void process(const Record<Key, Value>& record) override {
    function_(record.key(), record.value(), out);
  }

 private:
  Function function_;
};

}  // namespace weir::stock

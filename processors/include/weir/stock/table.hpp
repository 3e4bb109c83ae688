#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "weir/detail/nulls.hpp"
#include "weir/detail/own.hpp"
#include "weir/detail/unsent_changes.hpp"
#include "weir/processor.hpp"
#include "weir/stores.hpp"

namespace weir::stock {

/// What has become of one row of a table. Null means that there is, or was, no such row. The
/// pointers last as long as the record.
template <class Value>
struct Change {
  const Value* value = nullptr;     ///< The row as it is now.
  const Value* previous = nullptr;  ///< The row as its readers last heard of it.
};

/// The outputs of every processor whose result is a table. Wire either, or both.
template <class Key, class Value>
class TableOutputs {
 public:
  /// Each row's new value, which is empty if the row was erased.
  Output<Key, std::optional<Value>> out{may_be_unwired};
  /// Each row's new and previous value, for processors that take a table.
  Output<Key, Change<Value>> changes{may_be_unwired};

 protected:
  /// Sends one change to both outputs.
  void forward_row(const Key& key, const std::optional<Value>& value, const Value* previous,
                   Timestamp time) const {
    const Sending sending{unsent_, key};
    out.forward(key, value, time);
    changes.forward(key, {detail::unless_null(value), previous}, time);
  }

 private:
  friend struct detail::Own;
  using Unsent = detail::UnsentChanges<Key, Value>;

  struct Sending {
    Sending(Unsent& changes, const Key& key) : unsent{changes} {
      unsent.sending = &key;
      ++unsent.number;
    }
    Sending(const Sending&) = delete;
    Sending& operator=(const Sending&) = delete;
    ~Sending() { unsent.sending = nullptr; }

    Unsent& unsent;
  };

  mutable Unsent unsent_;
};

/// Keeps each key's latest value. A null value erases, as does the end of a time to live. A record
/// with a null key is dropped.
template <class InputKey, class InputValue>
class ToTable final : public Processor<InputKey, InputValue>,
                      public TableOutputs<detail::Bare<InputKey>, detail::Bare<InputValue>> {
 public:
  /// The store that holds the rows.
  using Rows = KeyValueStore<detail::Bare<InputKey>, detail::Bare<InputValue>>;

  /// Nothing else may write to that store.
  explicit ToTable(Rows rows) : rows_{rows} {}

  void init(Context& context) override {
    context_ = &context;
    detail::Own::unsent_changes(*this).attach_to(rows_);
    if (!this->out.is_wired() && !this->changes.is_wired()) return;
    rows_.on_expiry([this](const auto& key, const auto& row, Timestamp time) {
      this->forward_row(key, std::nullopt, &row, time);
    });
  }

  void process(const Record<InputKey, InputValue>& record) override {
    const auto* key = detail::unless_null(record.key());
    if (key == nullptr) return context_->drop("null key");
    const auto* value = detail::unless_null(record.value());
    const auto previous = this->changes.is_wired() ? rows_.get(*key) : std::nullopt;
    value != nullptr ? rows_.put(*key, *value) : void(rows_.erase(*key));
    if (!this->out.is_wired() && !this->changes.is_wired()) return;
    this->forward_row(*key, record.value(), detail::unless_null(previous), record.time());
  }

 private:
  Rows rows_;
  Context* context_ = nullptr;
};

/// Keeps each key's values of the last `history` in a versioned store. A null value erases, and a
/// record with a null key is dropped. A record that is older than its key's latest goes to `out`,
/// but not to `changes`. One that is older than the history is late.
template <class InputKey, class InputValue>
class ToVersionedTable final
    : public Processor<InputKey, InputValue>,
      public TableOutputs<detail::Bare<InputKey>, detail::Bare<InputValue>> {
 public:
  /// The store that holds the rows and their history.
  using Rows = VersionedStore<detail::Bare<InputKey>, detail::Bare<InputValue>>;

  /// Nothing else may write to the store. `history` must be the one that the store was declared
  /// with.
  ToVersionedTable(Rows rows, Duration history) : rows_{rows}, history_{history} {}

  void init(Context& context) override {
    context_ = &context;
    detail::Own::unsent_changes(*this).attach_to(rows_);
  }

  void process(const Record<InputKey, InputValue>& record) override {
    const auto* key = detail::unless_null(record.key());
    if (key == nullptr) return context_->drop("null key");
    const auto* value = detail::unless_null(record.value());
    const auto previous = this->changes.is_wired() ? rows_.get(*key) : std::nullopt;
    const Version version = value != nullptr ? rows_.put(*key, *value) : rows_.erase(*key);
    if (version == Version::expired) {
      const Duration lateness = context_->watermark() - record.time() - history_;
      context_->drop_late(std::max(lateness, Duration{1}), "the history");
    }
    if (version == Version::earlier) this->out.forward(*key, record.value());
    if (version == Version::latest)
      this->forward_row(*key, record.value(), detail::unless_null(previous), record.time());
  }

 private:
  Rows rows_;
  Duration history_;
  Context* context_ = nullptr;
};

/// Turns each row into another value, or into none. It keeps no state.
template <class Key, class Value, class Result>
class MapRows final : public Processor<Key, Change<Value>>, public TableOutputs<Key, Result> {
 public:
  /// Gives the new value, or none for no row.
  using Function = std::function<std::optional<Result>(const Key&, const Value&)>;

  /// With `is_filter`, it forwards nothing for a row that it leaves out both before and after a
  /// change.
  MapRows(Function map, bool is_filter) : map_{std::move(map)}, is_filter_{is_filter} {}

  void process(const Record<Key, Change<Value>>& record) override {
    const auto apply = [&](const Value* row) {
      return row != nullptr ? map_(record.key(), *row) : std::nullopt;
    };
    const auto value = apply(record.value().value);
    const auto previous =
        apply(is_filter_ || this->changes.is_wired() ? record.value().previous : nullptr);
    if (is_filter_ && !value && !previous) return;
    this->forward_row(record.key(), value, detail::unless_null(previous), record.time());
  }

 private:
  Function map_;
  bool is_filter_;
};

}  // namespace weir::stock

#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "weir/detail/nulls.hpp"
#include "weir/detail/row_finder.hpp"
#include "weir/processor.hpp"
#include "weir/stock/join.hpp"
#include "weir/stores.hpp"

namespace weir::stock {

/// Joins each record with the present row of a table or a global table, or with the row that a
/// versioned table had at the record's time. Records with a null value are dropped, and in an inner
/// join so are those with no key to look up.
template <class Key, class Value, class RowKey, class Row, class Result>
class LookupJoin final : public Processor<Key, Value> {
 public:
  /// Gives the key of a record's row, or none.
  using KeyOf = std::function<std::optional<RowKey>(const Key&, const detail::Bare<Value>&)>;

  Output<Key, Result> out;  ///< Each result, with its record's key and time.

  /// Joins with a table or a global table. Without `key_of`, the record's own key is looked up.
  LookupJoin(ReadOnlyStore<RowKey, Row> rows, JoinKind kind,
             Joiner<detail::Bare<Value>, Row, Result> joiner, KeyOf key_of = {})
      : rows_{rows}, kind_{kind}, joiner_{std::move(joiner)}, key_of_{std::move(key_of)} {}
  /// Joins with a versioned table. Without `key_of`, the record's own key is looked up.
  LookupJoin(VersionedStore<RowKey, Row> rows, JoinKind kind,
             Joiner<detail::Bare<Value>, Row, Result> joiner, KeyOf key_of = {})
      : rows_{rows}, kind_{kind}, joiner_{std::move(joiner)}, key_of_{std::move(key_of)} {}
  /// @private
  LookupJoin(detail::RowFinder<RowKey, Row> rows, JoinKind kind,
             Joiner<detail::Bare<Value>, Row, Result> joiner)
      : rows_{std::move(rows)}, kind_{kind}, joiner_{std::move(joiner)} {}

  void init(Context& context) override { context_ = &context; }

  void process(const Record<Key, Value>& record) override {
    const auto* value = detail::unless_null(record.value());
    if (value == nullptr) return context_->drop("null value");
    const auto chosen = key_of_ ? key_of_(record.key(), *value) : std::nullopt;
    const RowKey* key = detail::unless_null(chosen);
    if constexpr (std::same_as<detail::Bare<Key>, RowKey>) {
      if (!key_of_) key = detail::unless_null(record.key());
    }
    if (key == nullptr && kind_ == JoinKind::inner) return context_->drop("null key");
    const Row* row = rows_.find(key, record.time());
    if (row == nullptr && kind_ == JoinKind::inner) return;
    out.forward(record.key(), joiner_(value, row));
  }

 private:
  detail::RowFinder<RowKey, Row> rows_;
  JoinKind kind_;
  Joiner<detail::Bare<Value>, Row, Result> joiner_;
  KeyOf key_of_;
  Context* context_ = nullptr;
};

}  // namespace weir::stock

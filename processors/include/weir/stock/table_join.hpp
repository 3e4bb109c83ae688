#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "weir/stock/join.hpp"
#include "weir/stock/table.hpp"

namespace weir::stock {

/// Joins two tables by key. Wire the right one's changes to `on_right`. If one record changes both,
/// the result changes once, or in two steps of which the second starts from the first.
template <class Key, class Left, class Right, class Result>
class TableJoin final : public Processor<Key, Change<Left>>, public TableOutputs<Key, Result> {
 public:
  /// The stores are those of the two tables.
  TableJoin(ReadOnlyStore<Key, Left> left, ReadOnlyStore<Key, Right> right, JoinKind kind,
            Joiner<Left, Right, Result> joiner)
      : left_{left}, right_{right}, kind_{kind}, joiner_{std::move(joiner)} {}

  void process(const Record<Key, Change<Left>>& record) override {
    meet(record, left_, right_, kind_ != JoinKind::inner,
         [this](const Left* left, const Right* right) { return join(left, right); });
  }

  /// Wire the right table's changes to this.
  void on_right(const Record<Key, Change<Right>>& record) {
    meet(record, right_, left_, kind_ == JoinKind::outer,
         [this](const Right* right, const Left* left) { return join(left, right); });
  }

 private:
  template <class Value>
  struct Side {
    using Unsent = detail::UnsentChanges<Key, Value>;

    [[nodiscard]] std::string bytes_of(const Key& key) const {
      return std::string{detail::Access::core(rows).template encode_key<Key>(key)};
    }

    /// The number of a change of this key that the store has, and that this join is about to hear.
    [[nodiscard]] std::optional<std::uint64_t> coming_change(const Key& key) const {
      const Unsent* unsent = Unsent::of(rows);
      if (unsent == nullptr || unsent->sending == nullptr || unsent->number == heard ||
          bytes_of(*unsent->sending) != bytes_of(key)) {
        return std::nullopt;
      }
      return unsent->number;
    }

    /// The row as this join has last heard of it.
    [[nodiscard]] std::optional<Stamped<Value>> known_row(const Key& key) const {
      const Unsent* unsent = Unsent::of(rows);
      if (unsent == nullptr || unsent->held.empty()) return rows.get_stamped(key);
      const std::string bytes = bytes_of(key);
      const auto* held = static_cast<const typename Unsent::Held*>(unsent->held.find(bytes));
      if (held == nullptr || (unsent->sending != nullptr && bytes_of(*unsent->sending) == bytes))
        return rows.get_stamped(key);
      if (!held->previous) return std::nullopt;
      return Stamped<Value>{*held->previous, held->previous_time};
    }

    ReadOnlyStore<Key, Value> rows;
    std::uint64_t heard = 0;
    /// This side has changed from `before`, and waits for that change of the other side.
    std::optional<std::uint64_t> awaited = {};
    std::optional<Value> before = {};
  };

  std::optional<Result> join(const Left* left, const Right* right) const {
    const bool has_row = left != nullptr ? right != nullptr || kind_ != JoinKind::inner
                                         : right != nullptr && kind_ == JoinKind::outer;
    return has_row ? std::optional<Result>{joiner_(left, right)} : std::nullopt;
  }

  template <class Own, class Other, class Join>
  void meet(const Record<Key, Change<Own>>& record, Side<Own>& own, Side<Other>& others,
            bool stands_alone, Join with) {
    const auto [value, previous] = record.value();
    if (const auto* unsent = Side<Own>::Unsent::of(own.rows)) own.heard = unsent->number;
    if (const auto coming = others.coming_change(record.key())) {
      if (std::exchange(own.awaited, coming) != coming) detail::assign(own.before, previous);
      return;
    }
    const bool have_both_changed = std::exchange(others.awaited, std::nullopt) == own.heard;
    const auto other = others.known_row(record.key());
    if (!have_both_changed && !other &&
        (!stands_alone || (value == nullptr && previous == nullptr))) {
      return;
    }
    const Other* row = other ? &other->value : nullptr;
    const Other* row_before = have_both_changed ? detail::unless_null(others.before) : row;
    const auto before =
        have_both_changed || this->changes.is_wired() ? with(previous, row_before) : std::nullopt;
    const auto result = with(value, row);
    if (have_both_changed && !before && !result) return;
    this->forward_row(record.key(), result, detail::unless_null(before),
                      std::max(record.time(), other ? other->time : no_time));
  }

  Side<Left> left_;
  Side<Right> right_;
  JoinKind kind_;
  Joiner<Left, Right, Result> joiner_;
};

}  // namespace weir::stock

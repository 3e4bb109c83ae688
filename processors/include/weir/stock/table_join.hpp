#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "weir/stock/join.hpp"
#include "weir/stock/table.hpp"

namespace weir::stock {

/// Joins two tables by key. Wire the right one's changes to `on_right`.
template <class Key, class Left, class Right, class Result>
class TableJoin final : public Processor<Key, Change<Left>>, public TableOutputs<Key, Result> {
 public:
  TableJoin(ReadOnlyStore<Key, Left> left, ReadOnlyStore<Key, Right> right, JoinKind kind,
            Joiner<Left, Right, Result> joiner)
      : left_{left}, right_{right}, kind_{kind}, joiner_{std::move(joiner)} {}

  void process(const Record<Key, Change<Left>>& record) override {
    meet(record, right_, kind_ != JoinKind::inner,
         [this](const Left* left, const Right* right) { return join(left, right); });
  }

  void on_right(const Record<Key, Change<Right>>& record) {
    meet(record, left_, kind_ == JoinKind::outer,
         [this](const Right* right, const Left* left) { return join(left, right); });
  }

 private:
  std::optional<Result> join(const Left* left, const Right* right) const {
    const bool has_row = left != nullptr ? right != nullptr || kind_ != JoinKind::inner
                                         : right != nullptr && kind_ == JoinKind::outer;
    return has_row ? std::optional<Result>{joiner_(left, right)} : std::nullopt;
  }

  template <class Own, class Other, class Join>
  void meet(const Record<Key, Change<Own>>& record, const ReadOnlyStore<Key, Other>& others,
            bool stands_alone, Join with) {
    const auto [value, previous] = record.value();
    const auto other = others.get_stamped(record.key());
    if (!other && (!stands_alone || (value == nullptr && previous == nullptr))) return;
    const Other* row = other ? &other->value : nullptr;
    const auto before = this->changes.is_wired() ? with(previous, row) : std::nullopt;
    this->forward_row(record.key(), with(value, row), detail::unless_null(before),
                      std::max(record.time(), other ? other->time : no_time));
  }

  ReadOnlyStore<Key, Left> left_;
  ReadOnlyStore<Key, Right> right_;
  JoinKind kind_;
  Joiner<Left, Right, Result> joiner_;
};

}  // namespace weir::stock

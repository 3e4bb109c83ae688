#pragma once

#include <cstdint>
#include <optional>

#include "weir/detail/held_rows.hpp"
#include "weir/stores.hpp"

namespace weir::detail {

/// How far a table's store is ahead of the changes that its readers have been sent. A join that
/// hears of one side's change must take the other side as it has heard of it, or it would undo
/// results that it never gave.
template <class Key, class Value>
struct UnsentChanges {
  struct Held final : HeldRow {
    Held(const Key& own, const std::optional<Value>& known) : key(own), previous(known) {}
    [[nodiscard]] bool has_previous() const override { return previous.has_value(); }

    Key key;
    /// As the readers know it.
    std::optional<Value> previous;
  };

  /// Null unless a stock table writes that store.
  static const UnsentChanges* of(const ReadOnlyStore<Key, Value>& store) {
    return static_cast<const UnsentChanges*>(Access::core(store).unsent_changes);
  }
  void attach_to(const ReadOnlyStore<Key, Value>& store) const {
    Access::core(store).unsent_changes = this;
  }

  /// The key whose change is on its way to the readers, one after another; and that change's
  /// number.
  const Key* sending = nullptr;
  std::uint64_t number = 0;
  /// Each is a `Held`.
  HeldRows held;
};

}  // namespace weir::detail

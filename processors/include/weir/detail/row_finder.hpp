#pragma once

#include <optional>

#include "weir/stores.hpp"

namespace weir::detail {

/// A table's rows as a stream's records meet them, whether it has versions or not.
template <class Key, class Row>
class RowFinder {
 public:
  explicit RowFinder(ReadOnlyStore<Key, Row> rows) : rows_{rows} {}
  explicit RowFinder(VersionedStore<Key, Row> versions) : rows_{versions}, versions_{versions} {}

  /// A null key has no row.
  [[nodiscard]] std::optional<Row> find(const Key* key, Timestamp time) const {
    if (key == nullptr) return std::nullopt;
    return versions_ ? versions_->get(*key, time) : rows_.get(*key);
  }

 private:
  ReadOnlyStore<Key, Row> rows_;
  std::optional<VersionedStore<Key, Row>> versions_;
};

}  // namespace weir::detail

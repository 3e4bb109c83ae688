#pragma once

#include "weir/stores.hpp"

namespace weir::detail {

/// A table's rows as a stream's records meet them, whether it has versions or not.
template <class Key, class Row>
class RowFinder {
 public:
  RowFinder(StoreCore& core, bool has_versions) : core_{&core}, has_versions_{has_versions} {}
  explicit RowFinder(ReadOnlyStore<Key, Row> rows) : RowFinder{Access::core(rows), false} {}
  explicit RowFinder(VersionedStore<Key, Row> rows) : RowFinder{Access::core(rows), true} {}

  /// A null key has no row. The result lasts until the next call, which reuses its memory.
  [[nodiscard]] const Row* find(const Key* key, Timestamp time) {
    if (key == nullptr) return nullptr;
    const std::string_view bytes = core_->encode_key<Key>(*key);
    const auto found =
        has_versions_ ? core_->read_as_of(bytes, time, &row_) : core_->read({bytes}, &row_);
    row_time_ = found.value_or(no_time);
    return found ? &row_ : nullptr;
  }
  /// Of the row last found.
  [[nodiscard]] Timestamp row_time() const { return row_time_; }

 private:
  StoreCore* core_;
  bool has_versions_;
  Row row_{};
  Timestamp row_time_;
};

}  // namespace weir::detail

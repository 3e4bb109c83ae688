#pragma once

#include "weir/stores.hpp"

namespace weir::detail {

/// A table's rows as a stream's records meet them, whether it has versions or not.
template <class Key, class Row>
class RowFinder {
 public:
  explicit RowFinder(ReadOnlyStore<Key, Row> rows) : core_{&Access::core(rows)} {}
  explicit RowFinder(VersionedStore<Key, Row> versions)
      : core_{&Access::core(versions)}, has_versions_{true} {}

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
  bool has_versions_ = false;
  Row row_{};
  Timestamp row_time_;
};

}  // namespace weir::detail

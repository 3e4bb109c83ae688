#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/store_core.hpp"

namespace weir {

/// The entry that a scan has reached. It unpacks as `[key, value]`, and lasts until the scan moves
/// on.
template <class Key, class Value>
class StoreEntry {
 public:
  /// The decoded key. In a window store or a session store it is a Windowed.
  [[nodiscard]] const Key& key() const { return key_; }
  /// The value. It may be the store's own cached object, so copy it to keep it.
  [[nodiscard]] const Value& value() const { return *value_; }
  /// The entry's time, which is that of the call that wrote it unless it was given another.
  [[nodiscard]] Timestamp time() const { return time_; }

  /// Gives structured bindings the key or the value.
  template <std::size_t Index>
  [[nodiscard]] const auto& get() const;

 private:
  template <class, class, detail::ScannedBy>
  friend class StoreRange;

  Key key_{};
  const Value* value_ = nullptr;
  Timestamp time_;
};

/// A scan of a store, for one pass within the call that made it. The store may be written to
/// meanwhile: the current entry stays readable, and the scan goes on after its key.
template <class Key, class Value, detail::ScannedBy By = detail::ScannedBy::key>
class StoreRange {
 public:
  /// The type of the scan's entries.
  using Entry =
      StoreEntry<std::conditional_t<By == detail::ScannedBy::window, Windowed<Key>, Key>, Value>;

  /// An iterator for a range-based `for`. All iterators of a range share one position.
  class Iterator {
   public:
    /// @cond
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(StoreRange& range) : range_{&range} {}

    const Entry& operator*() const { return range_->entry_; }
    const Entry* operator->() const { return &range_->entry_; }
    Iterator& operator++() {
      range_->advance();
      return *this;
    }
    void operator++(int) { range_->advance(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return range_->done_; }
    /// @endcond

   private:
    StoreRange* range_ = nullptr;
  };

  /// Reads the first entry. Throws Error in a later call than the one that made the range.
  Iterator begin();
  /// Returns what an iterator equals after the last entry.
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  friend struct detail::Access;
  StoreRange(detail::StoreCore* core, std::unique_ptr<detail::Scan> scan)
      : core_{core}, scan_{std::move(scan)} {}

  void advance();

  detail::StoreCore* core_;
  std::unique_ptr<detail::Scan> scan_;
  Entry entry_;
  bool started_ = false;
  bool done_ = false;
};

/// The direction of a scan. Keys compare by their encoded bytes.
enum class ScanOrder { ascending, descending };

}  // namespace weir

#include "weir/detail/store_range_impl.hpp"

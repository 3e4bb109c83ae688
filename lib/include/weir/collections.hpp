#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/typed_store.hpp"
#include "weir/store_range.hpp"

// Stores that have a collection under each key. Each element is an entry of its own, so a change
// costs the same whatever the collection's size. Handles are used as those of other stores are.

namespace weir {

/// What a StoredMap and a StoredList share.
template <class Subkey, class Value>
class StoredCollection {
 protected:
  /// A `std::string_view` for subkeys that are strings, and otherwise a `const Subkey&`.
  using SubkeyArgument = detail::KeyArgument<Subkey>;

 public:
  /// What its scans give. Each entry's key is the subkey, or the position in a list.
  using Range = StoreRange<Subkey, Value, detail::ScannedBy::subkey>;

  /// It reads no element.
  [[nodiscard]] std::int64_t size() const;
  /// Whether it has no element.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Every element, in order.
  [[nodiscard]] Range all(ScanOrder order = ScanOrder::ascending) const;
  /// Whether there was such an element.
  bool erase(SubkeyArgument subkey);
  /// It takes no longer for many elements. Those are erased little by little, at later commits.
  void clear();

 protected:
  /// @cond
  StoredCollection(detail::StoreCore& core, std::string_view key) : core_{&core}, key_{key} {}

  [[nodiscard]] detail::StoreCore& core() const { return *core_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] detail::StoreKey locate(SubkeyArgument subkey) const;
  [[nodiscard]] Range scan(const std::string& from, const std::optional<std::string>& to,
                           ScanOrder order) const;
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> outermost(ScanOrder order) const;
  /// @endcond

 private:
  detail::StoreCore* core_;
  std::string key_;
};

/// One key's map, in order of the subkeys' bytes.
template <class Subkey, class Value>
class StoredMap : public StoredCollection<Subkey, Value> {
  using SubkeyArgument = detail::KeyArgument<Subkey>;

 public:
  /// What its scans give.
  using Range = typename StoredCollection<Subkey, Value>::Range;

  /// A copy, or empty if there is no such element.
  [[nodiscard]] std::optional<Value> get(SubkeyArgument subkey) const;
  /// As `get`, but it copies nothing.
  [[nodiscard]] bool contains(SubkeyArgument subkey) const;
  /// Replaces any earlier value. The element takes the time of the present call, unless given one.
  void put(SubkeyArgument subkey, const Value& value, std::optional<Timestamp> time = {});
  /// As `KeyValueStore::update`.
  template <class Change>
  void update(SubkeyArgument subkey, Change change);

  /// A copy of the element with the lowest subkey, or empty if there is none.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> first() const;
  /// The same for the highest.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> last() const;
  /// Both ends are included.
  [[nodiscard]] Range range(SubkeyArgument from, SubkeyArgument to,
                            ScanOrder order = ScanOrder::ascending) const;

 private:
  friend struct detail::Access;
  StoredMap(detail::StoreCore& core, std::string_view key)
      : StoredCollection<Subkey, Value>{core, key} {}
};

/// One key's list. Each element has a position, which is above those before it and never changes.
template <class Value>
class StoredList : public StoredCollection<std::int64_t, Value> {
 public:
  /// The element takes the time of the present call, unless it is given one.
  void push_back(const Value& value, std::optional<Timestamp> time = {});
  /// A copy of the first element, or empty if there is none.
  [[nodiscard]] std::optional<Value> front() const;
  /// The same for the last.
  [[nodiscard]] std::optional<Value> back() const;
  /// Erases the first element and gives it, if there is one.
  std::optional<Value> pop_front();
  /// The same for the last.
  std::optional<Value> pop_back();

 private:
  friend struct detail::Access;
  StoredList(detail::StoreCore& core, std::string_view key)
      : StoredCollection<std::int64_t, Value>{core, key} {}

  static std::optional<Value> value_of(std::optional<std::pair<std::int64_t, Value>> element);
  std::optional<Value> pop(ScanOrder order);
};

/// A store with a collection under each key. Use it by the names MapStore and ListStore.
template <class Key, class Collection>
class CollectionStore {
 public:
  /// The key's collection, which is empty until it is written to.
  [[nodiscard]] Collection at(detail::KeyArgument<Key> key) const;

  /// The keys whose collections are not empty, in order of their bytes. Each unpacks as
  /// `[key, size]`.
  [[nodiscard]] StoreRange<Key, std::int64_t> keys() const;

  /// Call it in `init`. If the store has a time to live, `callback(key, subkey, value, time)` then
  /// gets each element that the watermark has erased, and the time at which its life ended.
  template <class Callback>
  void on_expiry(Callback callback);

 private:
  friend struct detail::Access;
  explicit CollectionStore(detail::StoreCore& core) : core_{&core} {}

  detail::StoreCore* core_;
};

/// What `Topology::map_store` declares.
template <class Key, class Subkey, class Value>
using MapStore = CollectionStore<Key, StoredMap<Subkey, Value>>;

/// What `Topology::list_store` declares.
template <class Key, class Value>
using ListStore = CollectionStore<Key, StoredList<Value>>;

}  // namespace weir

#include "weir/detail/collections_impl.hpp"

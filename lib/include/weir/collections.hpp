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

/// What a StoredMap and a StoredList share. Each is a handle to one key's collection, for use only
/// within its processor's calls. With a time to live, each element expires by its own time.
template <class Subkey, class Value>
class StoredCollection {
 protected:
  /// A `std::string_view` for subkeys that are strings, and otherwise a `const Subkey&`.
  using SubkeyArgument = detail::KeyArgument<Subkey>;

 public:
  /// The type that scans return. Each entry's key is the subkey, or the position in a list.
  using Range = StoreRange<Subkey, Value, detail::ScannedBy::subkey>;

  /// Returns the number of elements, without reading them.
  [[nodiscard]] std::int64_t size() const;
  /// Returns whether the collection has no element.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Scans every element, in order of subkey or position.
  [[nodiscard]] Range all(ScanOrder order = ScanOrder::ascending) const;
  /// Erases the element with that subkey or position, and returns whether it was there.
  bool erase(SubkeyArgument subkey);
  /// Empties the collection at once, whatever its size. The elements leave the disk and the
  /// changelog during later commits.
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
  /// The type that scans return. Each entry's key is the subkey.
  using Range = typename StoredCollection<Subkey, Value>::Range;

  /// Returns a copy of the subkey's value, or nothing if there is no such element.
  [[nodiscard]] std::optional<Value> get(SubkeyArgument subkey) const;
  /// Returns whether the map has the subkey, without copying its value.
  [[nodiscard]] bool contains(SubkeyArgument subkey) const;
  /// Sets the subkey's value. The element takes the time of the present call, unless given one.
  void put(SubkeyArgument subkey, const Value& value, std::optional<Timestamp> time = {});
  /// Changes the subkey's value in place, as `KeyValueStore::update` does.
  template <class Change>
  void update(SubkeyArgument subkey, Change change);

  /// Returns a copy of the element with the lowest subkey, or nothing if the map is empty.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> first() const;
  /// Returns a copy of the element with the highest subkey, or nothing if the map is empty.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> last() const;
  /// Scans the subkeys from `from` to `to`, both included.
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
  /// Appends an element. It takes the time of the present call, unless it is given one.
  void push_back(const Value& value, std::optional<Timestamp> time = {});
  /// Returns a copy of the first element, or nothing if the list is empty.
  [[nodiscard]] std::optional<Value> front() const;
  /// Returns a copy of the last element, or nothing if the list is empty.
  [[nodiscard]] std::optional<Value> back() const;
  /// Erases the first element and returns it, if there is one.
  std::optional<Value> pop_front();
  /// Erases the last element and returns it, if there is one.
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
  /// Returns a handle to the key's collection, which is empty until it is written to.
  [[nodiscard]] Collection at(detail::KeyArgument<Key> key) const;

  /// Scans the keys whose collections are not empty, in order of their bytes. Each entry unpacks as
  /// `[key, size]`.
  [[nodiscard]] StoreRange<Key, std::int64_t> keys() const;

  /// Has `callback(key, subkey, value, time)` called for each element that expires, with the time
  /// at which its life ended. Call this in `init`. It does nothing if the store has no time to
  /// live.
  template <class Callback>
  void on_expiry(Callback callback);

 private:
  friend struct detail::Access;
  explicit CollectionStore(detail::StoreCore& core) : core_{&core} {}

  detail::StoreCore* core_;
};

/// A store with an ordered map for each key, as `Topology::map_store` declares it.
template <class Key, class Subkey, class Value>
using MapStore = CollectionStore<Key, StoredMap<Subkey, Value>>;

/// A store with a list for each key, as `Topology::list_store` declares it.
template <class Key, class Value>
using ListStore = CollectionStore<Key, StoredList<Value>>;

}  // namespace weir

#include "weir/detail/collections_impl.hpp"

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
  [[nodiscard]] std::int64_t size() const { return core_->size(key_); }
  /// Whether it has no element.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Every element, in order.
  [[nodiscard]] Range all(ScanOrder order = ScanOrder::ascending) const {
    return scan({}, {}, order);
  }
  /// Whether there was such an element.
  bool erase(SubkeyArgument subkey) { return core_->erase(locate(subkey)); }
  /// It takes no longer for many elements. Those are erased little by little, at later commits.
  void clear() { core_->clear(key_); }

 protected:
  /// @cond
  StoredCollection(detail::StoreCore& core, std::string_view key) : core_{&core}, key_{key} {}

  [[nodiscard]] detail::StoreCore& core() const { return *core_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] detail::StoreKey locate(SubkeyArgument subkey) const {
    return {key_, {}, core_->encode_subkey<Subkey>(subkey)};
  }
  [[nodiscard]] Range scan(const std::string& from, const std::optional<std::string>& to,
                           ScanOrder order) const {
    return detail::Access::make<Range>(
        core_, core_->scan_elements(key_, from, to, order == ScanOrder::descending));
  }
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> outermost(ScanOrder order) const {
    for (const auto& [subkey, value] : all(order)) return {{subkey, value}};
    return std::nullopt;
  }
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
  /// A copy, or empty if there is no such element.
  [[nodiscard]] std::optional<Value> get(SubkeyArgument subkey) const {
    return detail::read_value<Value>(this->core(), this->locate(subkey));
  }
  /// As `get`, but it copies nothing.
  [[nodiscard]] bool contains(SubkeyArgument subkey) const {
    return this->core().read(this->locate(subkey), nullptr).has_value();
  }
  /// Replaces any earlier value. The element takes the time of the present call, unless given one.
  void put(SubkeyArgument subkey, const Value& value, std::optional<Timestamp> time = {}) {
    detail::write_value(this->core(), this->locate(subkey), value, time);
  }
  /// As `KeyValueStore::update`.
  template <class Change>
  void update(SubkeyArgument subkey, Change change) {
    detail::update_value<Value>(this->core(), this->locate(subkey), change);
  }

  /// A copy of the element with the lowest subkey, or empty if there is none.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> first() const {
    return this->outermost(ScanOrder::ascending);
  }
  /// The same for the highest.
  [[nodiscard]] std::optional<std::pair<Subkey, Value>> last() const {
    return this->outermost(ScanOrder::descending);
  }
  /// Both ends are included.
  [[nodiscard]] auto range(SubkeyArgument from, SubkeyArgument to,
                           ScanOrder order = ScanOrder::ascending) const {
    const std::string lowest{this->locate(from).subkey};
    return this->scan(lowest, std::string{this->locate(to).subkey} + '\0', order);
  }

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
  void push_back(const Value& value, std::optional<Timestamp> time = {}) {
    if (time) detail::check_store_time(*time);
    detail::fill(this->core().append(this->key()), value, time);
  }
  /// A copy of the first element, or empty if there is none.
  [[nodiscard]] std::optional<Value> front() const {
    return value_of(this->outermost(ScanOrder::ascending));
  }
  /// The same for the last.
  [[nodiscard]] std::optional<Value> back() const {
    return value_of(this->outermost(ScanOrder::descending));
  }
  /// Erases the first element and gives it, if there is one.
  std::optional<Value> pop_front() { return pop(ScanOrder::ascending); }
  /// The same for the last.
  std::optional<Value> pop_back() { return pop(ScanOrder::descending); }

 private:
  friend struct detail::Access;
  StoredList(detail::StoreCore& core, std::string_view key)
      : StoredCollection<std::int64_t, Value>{core, key} {}

  static std::optional<Value> value_of(std::optional<std::pair<std::int64_t, Value>> element) {
    return element ? std::optional<Value>{std::move(element->second)} : std::nullopt;
  }
  std::optional<Value> pop(ScanOrder order) {
    auto element = this->outermost(order);
    if (element) this->erase(element->first);
    return value_of(std::move(element));
  }
};

/// A store with a collection under each key. Use it by the names MapStore and ListStore.
template <class Key, class Collection>
class CollectionStore {
 public:
  /// The key's collection, which is empty until it is written to.
  [[nodiscard]] Collection at(detail::KeyArgument<Key> key) const {
    return detail::Access::make<Collection>(*core_, core_->encode_key<Key>(key));
  }

  /// The keys whose collections are not empty, in order of their bytes. Each unpacks as
  /// `[key, size]`.
  [[nodiscard]] StoreRange<Key, std::int64_t> keys() const {
    return detail::Access::make<StoreRange<Key, std::int64_t>>(core_,
                                                               core_->scan_keys({}, {}, false));
  }

  /// Call it in `init`. If the store has a time to live, `callback(key, subkey, value, time)` then
  /// gets each element that the watermark has erased, and the time at which its life ended.
  template <class Callback>
  void on_expiry(Callback callback) {
    if (!core_->time_to_live()) return;
    core_->on_expiry([core = core_, callback](const detail::StoreKey& element, const void* value) {
      using Entry = typename Collection::Range::Entry;
      Key key{};
      std::remove_const_t<std::tuple_element_t<0, Entry>> subkey{};
      core->decode_key(element.bytes, &key);
      core->decode_subkey(element.subkey, &subkey);
      callback(key, subkey, *static_cast<std::tuple_element_t<1, Entry>*>(value),
               element.window.start);
    });
  }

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

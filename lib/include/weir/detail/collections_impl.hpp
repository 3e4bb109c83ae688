#pragma once

#include "weir/collections.hpp"

namespace weir {

template <class Subkey, class Value>
inline std::int64_t StoredCollection<Subkey, Value>::size() const {
  return core_->size(key_);
}

template <class Subkey, class Value>
inline auto StoredCollection<Subkey, Value>::all(ScanOrder order) const -> Range {
  return scan({}, {}, order);
}

template <class Subkey, class Value>
inline bool StoredCollection<Subkey, Value>::erase(SubkeyArgument subkey) {
  return core_->erase(locate(subkey));
}

template <class Subkey, class Value>
inline void StoredCollection<Subkey, Value>::clear() {
  core_->clear(key_);
}

template <class Subkey, class Value>
inline detail::StoreKey StoredCollection<Subkey, Value>::locate(SubkeyArgument subkey) const {
  return {key_, {}, core_->encode_subkey<Subkey>(subkey)};
}

template <class Subkey, class Value>
inline auto StoredCollection<Subkey, Value>::scan(const std::string& from,
                                                  const std::optional<std::string>& to,
                                                  ScanOrder order) const -> Range {
  return detail::Access::make<Range>(
      core_, core_->scan_elements(key_, from, to, order == ScanOrder::descending));
}

template <class Subkey, class Value>
inline std::optional<std::pair<Subkey, Value>> StoredCollection<Subkey, Value>::outermost(
    ScanOrder order) const {
  for (const auto& [subkey, value] : all(order)) return {{subkey, value}};
  return std::nullopt;
}

template <class Subkey, class Value>
inline std::optional<Value> StoredMap<Subkey, Value>::get(SubkeyArgument subkey) const {
  return detail::read_value<Value>(this->core(), this->locate(subkey));
}

template <class Subkey, class Value>
inline bool StoredMap<Subkey, Value>::contains(SubkeyArgument subkey) const {
  return this->core().read(this->locate(subkey), nullptr).has_value();
}

template <class Subkey, class Value>
inline void StoredMap<Subkey, Value>::put(SubkeyArgument subkey, const Value& value,
                                          std::optional<Timestamp> time) {
  detail::write_value(this->core(), this->locate(subkey), value, time);
}

template <class Subkey, class Value>
template <class Change>
inline void StoredMap<Subkey, Value>::update(SubkeyArgument subkey, Change change) {
  detail::update_value<Value>(this->core(), this->locate(subkey), change);
}

template <class Subkey, class Value>
inline std::optional<std::pair<Subkey, Value>> StoredMap<Subkey, Value>::first() const {
  return this->outermost(ScanOrder::ascending);
}

template <class Subkey, class Value>
inline std::optional<std::pair<Subkey, Value>> StoredMap<Subkey, Value>::last() const {
  return this->outermost(ScanOrder::descending);
}

template <class Subkey, class Value>
inline auto StoredMap<Subkey, Value>::range(SubkeyArgument from, SubkeyArgument to,
                                            ScanOrder order) const -> Range {
  const std::string lowest{this->locate(from).subkey};
  return this->scan(lowest, std::string{this->locate(to).subkey} + '\0', order);
}

template <class Value>
inline void StoredList<Value>::push_back(const Value& value, std::optional<Timestamp> time) {
  if (time) detail::check_store_time(*time);
  detail::fill(this->core().append(this->key()), value, time);
}

template <class Value>
inline std::optional<Value> StoredList<Value>::front() const {
  return value_of(this->outermost(ScanOrder::ascending));
}

template <class Value>
inline std::optional<Value> StoredList<Value>::back() const {
  return value_of(this->outermost(ScanOrder::descending));
}

template <class Value>
inline std::optional<Value> StoredList<Value>::pop_front() {
  return pop(ScanOrder::ascending);
}

template <class Value>
inline std::optional<Value> StoredList<Value>::pop_back() {
  return pop(ScanOrder::descending);
}

template <class Value>
inline std::optional<Value> StoredList<Value>::value_of(
    std::optional<std::pair<std::int64_t, Value>> element) {
  return element ? std::optional<Value>{std::move(element->second)} : std::nullopt;
}

template <class Value>
inline std::optional<Value> StoredList<Value>::pop(ScanOrder order) {
  auto element = this->outermost(order);
  if (element) this->erase(element->first);
  return value_of(std::move(element));
}

template <class Key, class Collection>
inline Collection CollectionStore<Key, Collection>::at(detail::KeyArgument<Key> key) const {
  return detail::Access::make<Collection>(*core_, core_->encode_key<Key>(key));
}

template <class Key, class Collection>
inline StoreRange<Key, std::int64_t> CollectionStore<Key, Collection>::keys() const {
  return detail::Access::make<StoreRange<Key, std::int64_t>>(core_,
                                                             core_->scan_keys({}, {}, false));
}

template <class Key, class Collection>
template <class Callback>
inline void CollectionStore<Key, Collection>::on_expiry(Callback callback) {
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

}  // namespace weir

#pragma once

#include "weir/store_range.hpp"

namespace weir {

template <class Key, class Value>
template <std::size_t Index>
inline const auto& StoreEntry<Key, Value>::get() const {
  if constexpr (Index == 0) {
    return key();
  } else {
    return value();
  }
}

template <class Key, class Value, detail::ScannedBy By>
inline auto StoreRange<Key, Value, By>::begin() -> Iterator {
  if (!std::exchange(started_, true)) advance();
  return Iterator{*this};
}

template <class Key, class Value, detail::ScannedBy By>
inline void StoreRange<Key, Value, By>::advance() {
  done_ = !scan_->next();
  if (done_) return;
  const detail::StoreKey key = scan_->key();
  if constexpr (By == detail::ScannedBy::subkey) {
    core_->decode_subkey(key.subkey, &entry_.key_);
  } else if constexpr (By == detail::ScannedBy::window) {
    core_->decode_key(key.bytes, &entry_.key_.key);
    entry_.key_.window = key.window;
  } else {
    core_->decode_key(key.bytes, &entry_.key_);
  }
  entry_.value_ = static_cast<const Value*>(scan_->value());
  entry_.time_ = scan_->time();
}

}  // namespace weir

template <class Key, class Value>
struct std::tuple_size<weir::StoreEntry<Key, Value>> : std::integral_constant<std::size_t, 2> {};

template <std::size_t Index, class Key, class Value>
struct std::tuple_element<Index, weir::StoreEntry<Key, Value>> {
  using type = const std::conditional_t<Index == 0, Key, Value>;
};

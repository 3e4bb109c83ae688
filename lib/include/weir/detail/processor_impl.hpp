#pragma once

#include "weir/processor.hpp"

namespace weir {

template <class Key, class Value>
inline void Output<Key, Value>::forward(const Key& key, const Value& value) const {
  detail::forward(inner_, &key, &value, nullptr, nullptr);
}

template <class Key, class Value>
inline void Output<Key, Value>::forward(const Key& key, const Value& value, Timestamp time) const {
  detail::forward(inner_, &key, &value, &time, nullptr);
}

template <class Key, class Value>
inline void Output<Key, Value>::forward(const Key& key, const Value& value, Timestamp time,
                                        const Headers& headers) const {
  detail::forward(inner_, &key, &value, &time, &headers);
}

}  // namespace weir

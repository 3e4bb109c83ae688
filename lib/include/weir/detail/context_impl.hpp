#pragma once

#include "weir/context.hpp"

namespace weir {

template <class Key, class Value, class Work>
inline bool Context::isolate(const Key& key, const Value& value, Timestamp time, const Work& work) {
  return run_isolated(detail::row_part(key), detail::row_part(value), time, std::cref(work));
}

}  // namespace weir

#pragma once

#include <optional>
#include <type_traits>

// Stock processors take keys and values that may be null, and those that cannot be, alike.

namespace weir::detail {

template <class T>
struct BareOf {
  using Type = T;
};
template <class T>
struct BareOf<std::optional<T>> {
  using Type = T;
};

/// The type without its `std::optional`.
template <class T>
using Bare = typename BareOf<T>::Type;

template <class T>
const Bare<T>* unless_null(const T& value) {
  if constexpr (std::is_same_v<T, Bare<T>>) {
    return &value;
  } else {
    return value ? &*value : nullptr;
  }
}

/// Reuses the memory that `target` holds.
template <class T>
void assign(std::optional<T>& target, const T* source) {
  if (source == nullptr) return target.reset();
  target = *source;
}

}  // namespace weir::detail

#pragma once

#include <utility>

namespace weir::detail {

/// The one friend of the public classes: it lets the library reach what users must not rely on.
struct Access {
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }

  template <class T>
  static const auto& codec(const T& serde) {
    return serde.codec_;
  }

  template <class T>
  static auto& core(const T& store) {
    return *store.core_;
  }

  template <class T>
  static auto& site(const T& context) {
    return *context.site_;
  }

  template <class T>
  static const auto& erased(const T& record) {
    return *record.record_;
  }

  template <class T>
  static auto& inner(T& object) {
    return object.inner_;
  }
};

}  // namespace weir::detail

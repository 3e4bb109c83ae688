#pragma once

#include <utility>

namespace weir::detail {

/// The friend of the stock steps' classes, through which they reach each other's private parts.
struct Own {
  template <class T, class... Arguments>
  static T make(Arguments&&... arguments) {
    return T(std::forward<Arguments>(arguments)...);
  }

  template <class Outputs>
  static auto& unsent_changes(Outputs& outputs) {
    return outputs.unsent_;
  }
};

}  // namespace weir::detail

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/serde.hpp"

namespace weir::detail {

/// Decodes what a stock processor has packed into its store. As with a store's own serde, a failure
/// is no fault of the record in hand.
template <class T>
T from_stored_bytes(const Serde<T>& serde, std::optional<std::string_view> bytes,
                    const SerdeContext& context, std::string_view store, std::string_view key) {
  try {
    return serde.from_bytes(bytes, context);
  } catch (...) {
    throw_undecodable(store, context.is_key ? "key" : "value", key);
  }
}

}  // namespace weir::detail

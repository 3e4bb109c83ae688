#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "state/key_range.hpp"
#include "weir/detail/big_endian.hpp"
#include "weir/detail/graph.hpp"

// Release 1.1.0 had no collections, so two stock steps kept their elements in key-value stores,
// under the key's length, the key and a suffix. No key of a collection starts as those do. So the
// same table and changelog serve, and a task moves the elements over before it takes any record.

namespace weir::detail::packed_elements {

inline bool may_be_in(const StoreSpec& store) {
  const std::string& definition = store.options.definition;
  return (store.kind == StoreKind::map && definition.ends_with(", the ids of a distinct count")) ||
         (store.kind == StoreKind::list && definition.ends_with(", records that wait for a row"));
}

/// The signature of the layout that such a store had.
inline constexpr std::string_view layout = "key-value/0";

inline KeyRange all() { return {"", "c"}; }

struct Element {
  std::string_view key;
  /// A map's subkey, or a number that puts a list in order.
  std::string_view suffix;
};

inline std::optional<Element> parse(std::string_view bytes) {
  constexpr std::size_t length = sizeof(std::uint32_t);
  if (bytes.size() < length || !all().contains(bytes)) return std::nullopt;
  const std::size_t size = load_big_endian<std::uint32_t>(&bytes.front());
  if (size > bytes.size() - length) return std::nullopt;
  return Element{bytes.substr(length, size), bytes.substr(length + size)};
}

/// The saved number from which a list's suffixes were taken.
inline std::string counter_of(const StoreSpec& list) {
  return list.name.substr(0, list.name.rfind('-')) + ":sequence";
}

}  // namespace weir::detail::packed_elements

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/time.hpp"

namespace weir::detail {

/// Its address stands for the type, in programs that are built without RTTI too.
template <class T>
inline constexpr char type_tag = 0;

/// The type of a key, without what makes no difference to its partition.
template <class T>
inline constexpr const void* bare_type_of = &type_tag<T>;
template <class T>
inline constexpr const void* bare_type_of<std::optional<T>> = bare_type_of<T>;
template <class T>
inline constexpr const void* bare_type_of<Windowed<T>> = bare_type_of<T>;
template <>
inline constexpr const void* bare_type_of<std::string_view> = &type_tag<std::string>;

struct TypedObject {
  const void* object = nullptr;
  const void* type = nullptr;
};

/// The key or value of a row that has no serde of its own, so that one can be found by its type.
struct RowPart {
  TypedObject whole;
  /// What is left without `std::optional` and `Windowed`, if anything is.
  TypedObject inner;
  const Window* window = nullptr;
};

template <class T>
RowPart row_part(const T& object) {
  return {{&object, &type_tag<T>}, {&object, &type_tag<T>}};
}

template <class T>
RowPart row_part(const Windowed<T>& key) {
  return {{&key, &type_tag<Windowed<T>>}, {&key.key, &type_tag<T>}, &key.window};
}

template <class T>
RowPart row_part(const std::optional<T>& object) {
  RowPart part = object ? row_part(*object) : RowPart{};
  part.whole = {&object, &type_tag<std::optional<T>>};
  return part;
}

using RowPartOf = RowPart (*)(const void*);

template <class T>
RowPart erased_row_part(const void* object) {
  return row_part(*static_cast<const T*>(object));
}

}  // namespace weir::detail

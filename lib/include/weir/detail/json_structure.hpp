#pragma once

#include <string>

#include "weir/detail/json_mapping.hpp"
#include "weir/detail/structure.hpp"

namespace weir::detail::json {

/// The structs that are being described, since one may hold others of its own type.
struct Enclosing {
  const void* type;
  const Enclosing* outer;

  [[nodiscard]] bool has(const void* other) const {
    return type == other || (outer != nullptr && outer->has(other));
  }
};

inline Structure in_form(std::string type, TimeForm form) {
  if (form.format != nullptr) type.append(" as ").append(form.format);
  if (form.unit == TimeUnit{0}) return Structure{type};
  return Structure{type + " in units of " + std::to_string(form.unit.count()) + " ns"};
}

template <class T>
Structure structure(const Enclosing& around, [[maybe_unused]] TimeForm form) {
  if constexpr (HasPlainForm<T>) {
    return structure<PlainForm<T>>(around, {});
  } else if constexpr (HasFields<T>) {
    if (around.has(&type_tag<T>)) return Structure{};
    Structure object{"object"};
    for_each_member<T>([&]<class Member>(std::string_view name, const Member& member) {
      if constexpr (std::same_as<Member, Constant>) {
        object.add(name, Structure{"constant " + std::string{member.text}});
      } else {
        object.add(name, structure<typename Member::Held>({&type_tag<T>, &around}, member.form),
                   !member.has_default && !is_optional<typename Member::Held>);
      }
    });
    return object;
  } else if constexpr (HasNames<T> || std::same_as<T, std::string> || std::same_as<T, Uuid>) {
    return Structure{"text"};
  } else if constexpr (std::same_as<T, Bytes>) {
    return Structure{"Base64"};
  } else if constexpr (std::same_as<T, bool>) {
    return Structure{"boolean"};
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, Decimal>) {
    return Structure{std::integral<T> ? "integer" : "number"};
  } else if constexpr (SysTime<T>) {
    return in_form("time", form);
  } else if constexpr (Span<T>) {
    return in_form("duration", form.unit != TimeUnit{0} ? form : TimeForm{T{1}});
  } else if constexpr (is_optional<T>) {
    return structure<typename T::value_type>(around, form);
  } else if constexpr (Map<T>) {
    return {"map", structure<typename T::mapped_type>(around, form)};
  } else if constexpr (Sequence<T>) {
    return {"array", structure<typename T::value_type>(around, form)};
  } else {
    return Structure{};
  }
}

}  // namespace weir::detail::json

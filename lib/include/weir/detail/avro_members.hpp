#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "weir/detail/avro_mapping.hpp"

// A struct's members with their types erased, so that the library can plan once how a schema's
// fields reach them.

namespace weir::detail::avro {

/// The types whose bytes need no Value on their way.
enum class Direct : std::uint8_t { none, boolean, int32, int64, float64, string };

struct ErasedMember {
  std::string name;
  /// These two take the whole struct. The field is null if the schema lacks it.
  std::function<void(const Value* field, void* owner, bool is_stored)> read;
  std::function<Value(const void* owner, bool is_stored)> write;
  Direct direct = Direct::none;
  bool is_optional = false;
  /// It cannot be read from the type beneath a logical one.
  bool needs_logical_type = false;
  std::ptrdiff_t offset = 0;
};

/// Safe to use from several threads.
class Plans;
std::shared_ptr<const Plans> make_plans(std::vector<ErasedMember> members);

template <class T>
void describe(ErasedMember& member, TimeForm form) {
  if constexpr (is_optional<T>) {
    if (!std::exchange(member.is_optional, true)) describe<typename T::value_type>(member, form);
  } else if constexpr (!HasPlainForm<T>) {
    if (std::same_as<T, bool>) member.direct = Direct::boolean;
    if (std::same_as<T, std::int32_t>) member.direct = Direct::int32;
    if (std::same_as<T, std::int64_t>) member.direct = Direct::int64;
    if (std::same_as<T, double>) member.direct = Direct::float64;
    if (std::same_as<T, std::string>) member.direct = Direct::string;
    member.needs_logical_type = (SysTime<T> && form.unit == TimeUnit{0}) ||
                                std::same_as<T, Decimal> || std::same_as<T, Uuid>;
  }
}

template <class T, class Member>
ErasedMember erased(std::string_view name, const Member& member) {
  ErasedMember result{std::string{name}, [member](const Value* field, void* owner, bool is_stored) {
                        from_field(field, *static_cast<T*>(owner), member, is_stored);
                      }};
  if constexpr (std::same_as<Member, Constant>) {
    result.write = [member](const void*, bool) { return Value{std::string{member.text}}; };
  } else {
    result.write = [member](const void* owner, bool is_stored) {
      return to_value(static_cast<const T*>(owner)->*member.pointer, {member.form.unit, is_stored});
    };
    describe<typename Member::Held>(result, member.form);
    const T& any = defaults_of<T>();
    result.offset = reinterpret_cast<const char*>(std::addressof(any.*member.pointer)) -
                    reinterpret_cast<const char*>(std::addressof(any));
  }
  return result;
}

/// Null for any but a struct.
template <class T>
std::shared_ptr<const Plans> plans_for() {
  if constexpr (HasFields<T> && !HasPlainForm<T>) {
    std::vector<ErasedMember> members;
    for_each_member<T>([&](std::string_view name, const auto& member) {
      members.push_back(erased<T>(name, member));
    });
    return make_plans(std::move(members));
  }
  return nullptr;
}

}  // namespace weir::detail::avro

#pragma once

#include <chrono>
#include <concepts>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

#include "weir/errors.hpp"

// What every format that goes by `weir::fields` must know of a type.

namespace weir {

template <class T>
struct Mapping;

namespace detail {

template <class Member>
struct Field {
  std::string_view name;
  Member member;
};

template <class Member>
constexpr Field<Member> field(std::string_view name, Member member) {
  return {name, member};
}

struct Constant {
  std::string_view text;
};

/// What one step of a time's number stands for. Zero if nobody has said.
using TimeUnit = std::chrono::nanoseconds;

/// What a member says of the times or durations that it holds.
struct TimeForm {
  TimeUnit unit{0};
  /// As for strftime. Null if nobody has said.
  const char* format = nullptr;
};

template <class Owner, class T>
struct RuledMember {
  using Held = T;
  T Owner::* pointer;
  bool has_default = false;
  TimeForm form = {};
};

template <class Owner, class T>
constexpr RuledMember<Owner, T> with_rules(T Owner::* pointer) {
  return {pointer};
}
template <class Owner, class T>
constexpr RuledMember<Owner, T> with_rules(RuledMember<Owner, T> member) {
  return member;
}

template <class T>
concept HasFields = requires { T::fields(); } || requires { Mapping<T>::fields(); };
template <class T>
concept HasNames = requires { Mapping<T>::names(); };
template <class T>
concept HasPlainForm =
    requires(const T& value) { Mapping<T>::from_plain(Mapping<T>::to_plain(value)); };
template <class T>
using PlainForm = std::decay_t<decltype(Mapping<T>::to_plain(std::declval<const T&>()))>;

template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept Sequence =
    requires(T items, typename T::value_type item) { items.insert(items.end(), item); };
template <class T>
concept Variant = requires { std::variant_size<T>::value; };
template <class T>
concept SysTime = std::same_as<T, std::chrono::sys_time<typename T::duration>>;

template <class T>
concept Span = std::same_as<T, std::chrono::duration<typename T::rep, typename T::period>>;

/// Whether it is a time, or else a duration, within any optionals, sequences and maps.
template <class T>
constexpr bool holds_times(bool as_durations = false) {
  if constexpr (Map<T>) {
    return holds_times<typename T::mapped_type>(as_durations);
  } else if constexpr (requires { typename T::value_type; }) {
    return holds_times<typename T::value_type>(as_durations);
  } else {
    return as_durations ? Span<T> : SysTime<T>;
  }
}

/// For a type that no format takes. One assertion, however often it is named.
template <class T>
constexpr void refuse_member_type() {
  if constexpr (std::is_enum_v<T>) {
    static_assert(HasNames<T>, "weir: give this enum a weir::Mapping with names()");
  } else if constexpr (Map<T>) {
    static_assert(!Map<T>, "weir: a map's keys must be strings");
  } else {
    static_assert(HasFields<T>,
                  "weir: give this type a static fields(), or a weir::Mapping; see "
                  "weir/fields.hpp");
  }
}

template <class Member, class T>
constexpr bool is_member_of() {
  constexpr bool fits = std::same_as<Member, Constant> ||
                        requires(T value, Member member) { value.*with_rules(member).pointer; };
  static_assert(fits, "weir: fields takes a data member of this struct after each name");
  return fits;
}

template <class T>
auto fields_of() {
  if constexpr (requires { Mapping<T>::fields(); }) {
    return Mapping<T>::fields();
  } else {
    return T::fields();
  }
}

/// Calls `visit(name, member)` with each Constant and RuledMember.
template <class T, class Visit>
void for_each_member(const Visit& visit) {
  const auto one = [&]<class Member>(const Field<Member>& each) {
    if constexpr (std::same_as<Member, Constant>) {
      visit(each.name, each.member);
    } else if constexpr (is_member_of<Member, T>()) {
      visit(each.name, with_rules(each.member));
    }
  };
  std::apply([&](const auto&... each) { (one(each), ...); }, fields_of<T>());
}

template <class T>
const T& defaults_of() {
  static const T defaults{};
  return defaults;
}

[[noreturn]] void throw_in_field(std::string_view field, std::string_view problem);
[[noreturn]] void throw_out_of_range();
[[noreturn]] void throw_unnamed(long long enumerator);
[[noreturn]] void throw_unknown_name(std::string_view name,
                                     std::initializer_list<std::string_view> known);

template <class Enum>
std::string_view name_of_enumerator(Enum value) {
  std::optional<std::string_view> name;
  const auto consider = [&](const auto& each) {
    if (!name && each.member == value) name = each.name;
  };
  std::apply([&](const auto&... each) { (consider(each), ...); }, Mapping<Enum>::names());
  if (!name) throw_unnamed(static_cast<long long>(value));
  return *name;
}

template <class Enum>
void set_enumerator(std::string_view name, Enum& value) {
  std::apply(
      [&](const auto&... each) {
        const bool is_known = ((each.name == name && (value = each.member, true)) || ...);
        if (!is_known) throw_unknown_name(name, {each.name...});
      },
      Mapping<Enum>::names());
}

/// So that a refusal by the likes of `std::stoi` names its field too.
template <class T>
T from_plain_form(const PlainForm<T>& plain) {
  try {
    return Mapping<T>::from_plain(plain);
  } catch (const std::logic_error& error) {
    throw SerdeError{error.what()};
  }
}

}  // namespace detail
}  // namespace weir

#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include "weir/detail/members.hpp"

// How a type's members are named in JSON and Avro.

namespace weir {

/// Names the members of a struct, in the order in which they are written. The names are not copied.
///
///     struct View {
///       std::string page, user;
///       static auto fields() { return weir::fields("page", &View::page, "user", &View::user); }
///     };
///
/// A member that is left out is not written, so a store forgets it. A member may be wrapped in
/// `defaulted`, `since_epoch`, `counted_in` or `date_format`, or be a `constant`. Join two lists,
/// such as a base's and one's own, with `std::tuple_cat`.
template <class Member, class... More>
constexpr auto fields(std::string_view name, Member member, const More&... more);

/// Marks a member that keeps its value from a default-constructed struct if its field is missing.
/// Unless the member is an optional, it also does so if the field is null.
template <class Member>
constexpr auto defaulted(Member member);

/// Marks a member that holds times whose numbers count a `Unit` from 1970: `std::chrono::seconds`,
/// say, or any other from nanoseconds to days. It is written so too, and still reads dates as text.
/// Without this, a `sys_time` takes a number in its own unit.
template <class Unit, class Member>
constexpr auto since_epoch(Member member);

/// Marks a member that holds durations or times of day whose numbers count a `Unit`, and not the
/// member's own unit.
template <class Unit, class Member>
constexpr auto counted_in(Member member);

/// Marks a member that holds times as text in strftime's `format`, such as `"%d/%m/%Y %H:%M"`.
/// `%E*S` is seconds with any fraction. A time that the format cannot hold exactly is written as
/// ISO 8601, which is read too. The format is not copied.
template <class Member>
constexpr auto date_format(const char* format, Member member);

/// Stands in place of a member, for a field that always has this text. It tells the structs of a
/// `std::variant` apart, as Jackson's type property does.
constexpr detail::Constant constant(std::string_view text) { return {text}; }

/// Specialize this, before its first use, for a type that cannot have a `fields()` of its own.
/// Give it one of these:
///
///     static auto fields();  // of a struct
///     static auto names() { return weir::fields("RED", Colour::red, "BLUE", Colour::blue); }
///     static Plain to_plain(const T&);  // any type that can be a member, with
///     static T from_plain(const Plain&);  // which throws to refuse
template <class T>
struct Mapping {};

}  // namespace weir

#include "weir/detail/fields_impl.hpp"

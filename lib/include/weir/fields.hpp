#pragma once

#include <string_view>
#include <tuple>

namespace weir {

namespace detail {

template <class Member>
struct Field {
  std::string_view name;
  Member member;
};

template <class T>
concept HasFields = requires { T::fields(); };

}  // namespace detail

/// Names the members of a struct for `serde::json`, in the order in which they are written:
///
///     struct View {
///       std::string page, user;
///       static auto fields() { return weir::fields("page", &View::page, "user", &View::user); }
///     };
template <class Member, class... More>
constexpr auto fields(std::string_view name, Member member, const More&... more) {
  const std::tuple first{detail::Field<Member>{name, member}};
  if constexpr (sizeof...(more) == 0) {
    return first;
  } else {
    return std::tuple_cat(first, fields(more...));
  }
}

}  // namespace weir

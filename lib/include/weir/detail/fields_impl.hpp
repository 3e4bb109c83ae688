#pragma once

#include "weir/fields.hpp"

namespace weir {

template <class Member, class... More>
constexpr auto fields(std::string_view name, Member member, const More&... more) {
  static_assert(sizeof...(more) % 2 == 0, "weir: fields takes pairs of a name and a member");
  const auto rest = std::tie(more...);
  return [&]<std::size_t... Pair>(std::index_sequence<Pair...>) {
    return std::make_tuple(
        detail::field(name, member),
        detail::field(std::get<2 * Pair>(rest), std::get<(2 * Pair) + 1>(rest))...);
  }(std::make_index_sequence<sizeof...(more) / 2>{});
}

template <class Member>
constexpr auto defaulted(Member member) {
  auto marked = detail::with_rules(member);
  marked.has_default = true;
  return marked;
}

template <class Unit, class Member>
constexpr auto since_epoch(Member member) {
  auto marked = detail::with_rules(member);
  static_assert(detail::holds_times<typename decltype(marked)::Held>(),
                "weir: since_epoch is for a member that holds a Timestamp or another sys_time");
  marked.form.unit = Unit{1};
  return marked;
}

template <class Unit, class Member>
constexpr auto counted_in(Member member) {
  auto marked = detail::with_rules(member);
  static_assert(detail::holds_times<typename decltype(marked)::Held>(true),
                "weir: counted_in is for a member that holds a std::chrono::duration");
  marked.form.unit = Unit{1};
  return marked;
}

template <class Member>
constexpr auto date_format(const char* format, Member member) {
  auto marked = detail::with_rules(member);
  static_assert(detail::holds_times<typename decltype(marked)::Held>(),
                "weir: date_format is for a member that holds a Timestamp or another sys_time");
  marked.form.format = format;
  return marked;
}

}  // namespace weir

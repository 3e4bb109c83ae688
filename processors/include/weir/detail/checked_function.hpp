#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include "weir/detail/typed_store.hpp"

// The members of an Aggregator. A plain std::function<void(Total&, ...)> would accept a function
// that returns the new total, and throw that away.

namespace weir::detail {

/// A `Rule::Function` that is made by `Rule::adapt`.
template <class Rule>
class Checked : public Rule::Function {
 public:
  Checked() = default;
  Checked(std::nullptr_t) {}
  template <class Given>
    requires(!std::is_integral_v<Given>)
  Checked(Given given) : Rule::Function{Rule::adapt(std::move(given))} {}
};

template <class... Parameters>
TypeList<std::remove_cvref_t<Parameters>...> plain_types(TypeList<Parameters...>);

template <class Function, class... Types>
concept Declares =
    std::same_as<decltype(detail::plain_types(ParametersOf<Function>{})), TypeList<Types...>>;

/// Java puts the total last. Numbers convert to each other, so such a call may well compile.
template <class Function, class Total, class Key, class Value>
concept HasJavasOrder =
    ReturnsChanged<Function, Total, const Key, const Value> &&
    Declares<Function, Key, Value, Total> && !Declares<Function, Total, Key, Value>;

template <class Total, class... More, class Function>
std::function<void(Total&, const More&...)> in_place(Function function) {
  if constexpr (ChangesInPlace<Function, Total, const More...>) {
    return function;
  } else {
    if constexpr (!std::is_empty_v<Function> && requires { function == nullptr; }) {
      if (function == nullptr) return {};
    }
    return [function = std::move(function)](Total& total, const More&... more) mutable {
      detail::apply_change(function, total, more...);
    };
  }
}

template <class Total, class Key, class Value>
struct AddRule {
  using Function = std::function<void(Total&, const Key&, const Value&)>;

  template <class Given>
  static Function adapt(Given given) {
    constexpr bool fits =
        CanChange<Given, Total, const Key, const Value> && !HasJavasOrder<Given, Total, Key, Value>;
    static_assert(fits,
                  "weir: .add and .subtract take void(Total&, const Key&, const Value&), or "
                  "Total(Total, const Key&, const Value&) that returns the new total");
    if constexpr (fits) return detail::in_place<Total, Key, Value>(std::move(given));
    return {};
  }
};

template <class Total>
struct MergeRule {
  using Function = std::function<void(Total&, const Total&)>;

  template <class Given>
  static Function adapt(Given given) {
    constexpr bool fits = CanChange<Given, Total, const Total>;
    static_assert(fits,
                  "weir: .merge takes void(Total&, const Total&), or Total(Total, const Total&) "
                  "that returns the new total");
    if constexpr (fits) return detail::in_place<Total, Total>(std::move(given));
    return {};
  }
};

template <class Total>
struct EraseRule {
  using Function = std::function<bool(const Total&)>;

  template <class Given>
  static Function adapt(Given given) {
    constexpr bool fits = std::is_convertible_v<Given, Function>;
    static_assert(fits, "weir: .erase_if takes bool(const Total&)");
    if constexpr (fits) return given;
    return {};
  }
};

}  // namespace weir::detail

#pragma once

#include <array>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>

#include "weir/stock/join.hpp"
#include "weir/topology.hpp"

// What the fluent steps ask of their functions. A step asserts on a plain bool, since the compiler
// explains a failed concept at length, and then leaves the function alone.

namespace weir::detail {

template <class Function, class... Arguments>
using ResultOf = std::decay_t<std::invoke_result_t<const Function&, const Arguments&...>>;

template <class Function, class... Arguments>
concept Takes =
    requires(const Function& function, const Arguments&... arguments) { function(arguments...); };

template <class Function, class... Arguments>
concept Tests = requires(const Function& function, const Arguments&... arguments) {
  function(arguments...) ? 1 : 0;
};

template <class Function, class... Arguments>
concept Gives = !std::is_void_v<ResultOf<Function, Arguments...>>;

template <class Function, class... Arguments>
concept Maps = Takes<Function, Arguments...> && Gives<Function, Arguments...>;

template <class T>
concept PairLike = requires {
  typename T::first_type;
  typename T::second_type;
};

template <class Function, class... Arguments>
using ElementOf = std::ranges::range_value_t<ResultOf<Function, Arguments...>>;

template <class Function, class... Arguments>
concept MapsToPair = Takes<Function, Arguments...> && PairLike<ResultOf<Function, Arguments...>>;

template <class Function, class... Arguments>
concept MapsToRange =
    Takes<Function, Arguments...> && requires { typename ElementOf<Function, Arguments...>; };

template <class Function, class... Arguments>
concept MapsToPairs = Takes<Function, Arguments...> && PairLike<ElementOf<Function, Arguments...>>;

template <stock::JoinKind Kind, class Function, class Left, class Right>
constexpr bool check_joiner() {
  if constexpr (Kind == stock::JoinKind::inner) {
    constexpr bool fits = Maps<Function, Left, Right>;
    static_assert(fits, "weir: join takes a joiner Result(const Left&, const Right&) const");
    return fits;
  } else if constexpr (Kind == stock::JoinKind::left) {
    constexpr bool fits = Maps<Function, Left, const Right*&>;
    static_assert(fits, "weir: left_join takes a joiner Result(const Left&, const Right*) const");
    return fits;
  } else {
    constexpr bool fits = Maps<Function, const Left*&, const Right*&>;
    static_assert(fits, "weir: outer_join takes a joiner Result(const Left*, const Right*) const");
    return fits;
  }
}

template <class KeyOf, class OtherKey, class Key, class Value>
constexpr bool check_key_of() {
  constexpr bool fits =
      std::is_convertible_v<KeyOf,
                            std::function<std::optional<OtherKey>(const Key&, const Value&)>>;
  static_assert(fits,
                "weir: a join's key_of is OtherKey(const Key&, const Value&), or returns a "
                "std::optional of that");
  return fits;
}

struct Ignored {
  Ignored() = default;
  Ignored(const auto& /*anything*/) {}
};

/// Stands for each argument that a step takes in braces.
struct IgnoredBraces {
  Ignored initial, add, subtract, merge, erase_if, emit, retention;
  StoreOptions store;
  Ignored before, after, grace, partitions, partitioner;
};

template <class Result>
struct IgnoredStep {
  template <class A = IgnoredBraces, class B = IgnoredBraces, class C = IgnoredBraces,
            class D = IgnoredBraces, class E = IgnoredBraces>
  Result operator()(const A& /*a*/ = {}, const B& /*b*/ = {}, const C& /*c*/ = {},
                    const D& /*d*/ = {}, const E& /*e*/ = {}) const {
    return {};
  }
};

/// What a step gives after its assertion has failed. It accepts the rest of the chain, so that the
/// assertion is the only error.
struct Refused {
  static constexpr IgnoredStep<Refused> aggregate{}, count{}, count_distinct{}, count_distinct_by{},
      deduplicate{}, filter{}, filter_not{}, flat_map{}, flat_map_values{}, flow{}, for_each{},
      group_by{}, group_by_key{}, join{}, join_when_present{}, late{}, left_join{}, map{},
      map_values{}, merge{}, outer_join{}, peek{}, pre_aggregated{}, print{}, reduce{},
      repartition{}, select_key{}, store{}, throttle{}, to{}, to_stream{}, top{}, windowed_by{},
      with_key_serde{}, with_value_serde{};

  static Refused to_table(Ignored /*name*/, const StoreOptions& /*options*/ = {}) { return {}; }
  static Refused materialize(Ignored /*name*/, const StoreOptions& /*options*/ = {}) { return {}; }
  template <class... Tests>
  static std::array<Refused, sizeof...(Tests) + 1> branch(const Tests&... /*tests*/) {
    return {};
  }
  template <class P>
  static Refused process(const auto&... /*arguments*/) {
    return {};
  }
  template <class P>
  static Refused process_values(const auto&... /*arguments*/) {
    return {};
  }

  template <class Key, class Value, template <class, class> class Chain>
  operator Chain<Key, Value>() const {
    throw UsageError{"this step was refused"};
  }
};

}  // namespace weir::detail

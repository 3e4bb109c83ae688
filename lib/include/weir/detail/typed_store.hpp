#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "weir/detail/store_core.hpp"

namespace weir::detail {

void check_store_time(Timestamp time);

template <class Value>
std::optional<Value> read_value(StoreCore& core, const StoreKey& key) {
  std::optional<Value> value{std::in_place};
  if (!core.read(key, &*value)) value.reset();
  return value;
}

template <class Value>
std::optional<Stamped<Value>> read_stamped(StoreCore& core, const StoreKey& key) {
  Value value{};
  const auto time = core.read(key, &value);
  if (!time) return std::nullopt;
  return Stamped<Value>{std::move(value), *time};
}

template <class Value>
bool fill(const StoreCore::Slot& slot, const Value& value, std::optional<Timestamp> time) {
  if (slot.value == nullptr) return false;
  *static_cast<Value*>(slot.value) = value;
  if (time) *slot.time = *time;
  return true;
}

template <class Value>
bool write_value(StoreCore& core, const StoreKey& key, const Value& value,
                 std::optional<Timestamp> time) {
  if (time) check_store_time(*time);
  return detail::fill(core.overwrite(key), value, time);
}

template <class... Types>
struct TypeList {};

template <class Result, class... Parameters>
TypeList<Parameters...> parameters_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
TypeList<Parameters...> parameters_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
TypeList<Parameters...> parameters_of(Result (Class::*)(Parameters...) const);
template <class Function, class Call = decltype(&Function::operator())>
auto parameters_of(const Function&) -> decltype(detail::parameters_of(Call{}));

template <class Function>
using ParametersOf = decltype(detail::parameters_of(std::declval<Function>()));

/// Neither generic nor overloaded.
template <class Function>
concept HasSignature = requires { typename ParametersOf<Function>; };

template <class Function>
concept Derivable = std::is_class_v<Function> && !std::is_final_v<Function>;

// Trying a generic lambda on a constant would compile its body, and fail there. Overload resolution
// tells how it takes its first argument without that: it loses unless it binds it more closely.
struct Outbid {};
template <class... Parameters>
struct Rival {
  Outbid operator()(Parameters...);
};
template <class Function, class Other>
struct Contest : Function, Other {
  using Function::operator();
  using Other::operator();
};
template <class Function, class Bid, class T, class... More>
concept LosesTo = requires(Contest<Function, Rival<Bid, More&...>>& both, T& first, More&... more) {
  { both(first, more...) } -> std::same_as<Outbid>;
};

/// Can be tried on a temporary without compiling its body for another type.
template <class Function, class T, class... More>
concept IsPlain =
    HasSignature<Function> || (Derivable<Function> && LosesTo<Function, const T&, T, More...>);

/// Whether a function that can be called with a `T&` gets at that very object. True if in doubt.
template <class Function, class T, class... More>
constexpr bool can_change() {
  using Wrapped = std::remove_cvref_t<std::unwrap_reference_t<Function>>;
  if constexpr (!std::same_as<Wrapped, Function>) {
    return can_change<std::decay_t<Wrapped>, T, More...>();
  } else if constexpr (std::is_member_pointer_v<Function> ||
                       requires { typename Function::is_transparent; }) {
    return !std::is_invocable_v<Function&, const T&, More&...>;
  } else if constexpr (IsPlain<Function, T, More...>) {
    return !std::is_invocable_v<Function&, T, More&...>;
  } else {
    return true;
  }
}

template <class Function, class T, class... More>
concept ChangesInPlace =
    std::is_invocable_v<Function&, T&, More&...> && can_change<Function, T, More...>();

/// A bool converts to any number, but is no total.
template <class Result, class T>
concept StandsFor = std::is_convertible_v<Result, T> &&
                    (std::same_as<T, bool> || !std::same_as<std::decay_t<Result>, bool>);

template <class Function, class T, class... More>
concept ReturnsChanged = !ChangesInPlace<Function, T, More...> &&
                         StandsFor<std::invoke_result_t<Function&, T&, More&...>, T>;

template <class Function, class T, class... More>
concept CanChange = ChangesInPlace<Function, T, More...> || ReturnsChanged<Function, T, More...>;

template <class Function, class T, class... More>
void apply_change(Function& function, T& target, More&... more) {
  if constexpr (ReturnsChanged<Function, T, More...>) {
    // Not moved in, so that it is still there if the function throws.
    target = static_cast<T>(std::invoke(function, target, more...));
  } else if constexpr (std::is_member_pointer_v<Function>) {
    static_cast<void>(std::invoke(function, target, more...));
  } else {
    static_cast<void>(function(target, more...));
  }
}

template <class First, class... Rest>
std::is_reference<First> starts_with_reference(TypeList<First, Rest...>);

/// Takes the value by constant reference, so it plainly means to change the time alone.
template <class Change, class Value>
concept ChangesTime = decltype(detail::starts_with_reference(ParametersOf<Change>{}))::value ||
                      (!HasSignature<Change> && Derivable<Change> &&
                       !LosesTo<Change, const volatile Value&, Value, Update>);

template <class Change, class Value>
concept ChangesEntry = CanChange<Change, Value, Update> || ChangesTime<Change, Value>;

template <class Value, class Change>
bool update_value(StoreCore& core, const StoreKey& key, Change& change) {
  const StoreCore::Slot slot = core.modify(key);
  if (slot.value == nullptr) return false;
  Value& value = *static_cast<Value*>(slot.value);
  if constexpr (std::is_invocable_v<Change&, Value&, Update&>) {
    constexpr bool fits = ChangesEntry<Change, Value>;
    static_assert(fits,
                  "weir: update takes void(Value&, Update&), or Value(Value, Update&) that "
                  "returns the new value");
    Update update{std::nullopt, *slot.time};
    if (!slot.is_new) update.previous_time = slot.previous_time;
    detail::apply_change(change, value, update);
    check_store_time(update.time);
    *slot.time = update.time;
  } else {
    constexpr bool fits = CanChange<Change, Value>;
    static_assert(fits,
                  "weir: update takes void(Value&), or Value(Value) that returns the new value");
    if constexpr (fits) detail::apply_change(change, value);
  }
  return true;
}

}  // namespace weir::detail

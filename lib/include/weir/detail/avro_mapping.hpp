#pragma once

#include <concepts>
#include <tuple>
#include <utility>
#include <variant>

#include "weir/avro_value.hpp"
#include "weir/json.hpp"

// Between users' types and generic Avro values.

namespace weir::detail::avro {

using weir::avro::Value;

template <class T, class Variant>
inline constexpr bool is_among = false;
template <class T, class... Types>
inline constexpr bool is_among<T, std::variant<Types...>> = (std::same_as<T, Types> || ...);

/// A variant that has no alternative for null passes over a union's null branch.
template <class T>
inline constexpr bool holds_null = is_among<std::monostate, T> || is_among<std::nullptr_t, T>;

[[noreturn]] void throw_unfit(const Value& found);

/// A time's count of `to` units, rounded down. Throws SerdeError if that overflows.
std::int64_t convert_time(std::int64_t count, TimeUnit from, TimeUnit to);
/// What a member's surroundings say about its times.
struct Units {
  TimeUnit stated{0};
  /// Weir's own topics keep a duration, or a time whose unit is stated, as the member counts it.
  /// Stored bytes thus mean the same to every release.
  bool is_stored = false;
};

/// In `own` units: a logical type's time, or a number whose unit is stated.
std::int64_t time_in(const Value& from, Units units, TimeUnit own);
std::int64_t duration_in(const Value& from, Units units, TimeUnit own);
/// For a time or a duration of `count` times `own`.
Value number_for(std::int64_t count, TimeUnit own, Units units, Meaning meaning);
Decimal decimal_in(const Value& from);
/// These also take a logical type, as what it is made of.
std::int64_t integer_in(const Value& from);
std::string text_in(const Value& from);

template <class T>
Value to_value(const T& value, Units units = {});

template <class T>
Value::Fields to_fields(const T& value, [[maybe_unused]] bool is_stored) {
  Value::Fields fields;
  for_each_member<T>([&]<class Member>(std::string_view name, const Member& member) {
    if constexpr (std::same_as<Member, Constant>) {
      fields.emplace_back(name, Value{std::string{member.text}});
    } else {
      fields.emplace_back(name, to_value(value.*member.pointer, {member.form.unit, is_stored}));
    }
  });
  return fields;
}

template <class T>
Value to_value(const T& value, [[maybe_unused]] Units units) {
  if constexpr (std::same_as<T, Value>) {
    return value;
  } else if constexpr (HasPlainForm<T>) {
    return to_value(Mapping<T>::to_plain(value), {{}, units.is_stored});
  } else if constexpr (HasNames<T>) {
    return {std::string{name_of_enumerator(value)}};
  } else if constexpr (std::same_as<T, std::monostate>) {
    return {};
  } else if constexpr (Span<T>) {
    return number_for(value.count(), T{1}, units, Meaning::span);
  } else if constexpr (SysTime<T>) {
    const TimeUnit own = typename T::duration{1};
    const std::int64_t count = value.time_since_epoch().count();
    if (units.stated != TimeUnit{0}) return number_for(count, own, units, Meaning::instant);
    if constexpr (is_among<T, decltype(Value::data)>) return {value};
    return {std::chrono::floor<std::chrono::microseconds>(value), {}, {count, own}};
  } else if constexpr (is_among<T, decltype(Value::data)>) {
    return {value};
  } else if constexpr (std::integral<T>) {
    if (!std::in_range<std::int64_t>(value)) throw_out_of_range();
    return {static_cast<std::int64_t>(value)};
  } else if constexpr (std::floating_point<T>) {
    return {static_cast<double>(value)};
  } else if constexpr (is_optional<T>) {
    return value ? to_value(*value, units) : Value{};
  } else if constexpr (Variant<T>) {
    Value chosen = std::visit([&](const auto& each) { return to_value(each, units); }, value);
    chosen.branch = value.index();
    chosen.hints.alternatives = holds_null<T> ? 0 : std::variant_size_v<T>;
    return chosen;
  } else if constexpr (HasFields<T>) {
    return {to_fields(value, units.is_stored)};
  } else if constexpr (json::MapByString<T>) {
    Value::Fields entries;
    for (const auto& [name, item] : value) entries.emplace_back(name, to_value(item, units));
    return {std::move(entries)};
  } else if constexpr (Sequence<T> && !Map<T>) {
    Value::Array items;
    for (const typename T::value_type& item : value) items.push_back(to_value(item, units));
    return {std::move(items)};
  } else {
    refuse_member_type<T>();
    return {};
  }
}

template <class T>
const T& expect(const Value& value) {
  const T* held = std::get_if<T>(&value.data);
  if (held == nullptr) throw_unfit(value);
  return *held;
}

template <class T>
void from_value(const Value& from, T& value, Units units = {});

template <class T, class Member>
void from_field(const Value* field, T& owner, const Member& member,
                [[maybe_unused]] bool is_stored) {
  if constexpr (std::same_as<Member, Constant>) {
    if (field != nullptr && expect<std::string>(*field) != member.text) throw_unfit(*field);
  } else {
    constexpr bool takes_null = is_optional<typename Member::Held>;
    auto& value = owner.*member.pointer;
    if (member.has_default && (field == nullptr || (field->data.index() == 0 && !takes_null))) {
      value = defaults_of<T>().*member.pointer;
    } else if (field != nullptr) {
      from_value(*field, value, {member.form.unit, is_stored});
    } else if constexpr (takes_null) {
      value.reset();
    } else {
      throw SerdeError{"the schema lacks it"};
    }
  }
}

template <class T>
void from_record(const Value& from, T& value, bool is_stored) {
  expect<Value::Fields>(from);
  for_each_member<T>([&](std::string_view name, const auto& member) {
    try {
      from_field(from.find(name), value, member, is_stored);
    } catch (const SerdeError& error) {
      throw_in_field(name, error.what());
    }
  });
}

template <class T, std::size_t... Index>
void from_branch(const Value& from, T& value, Units units, std::index_sequence<Index...> /*all*/) {
  const bool passes_null = !holds_null<T> && sizeof...(Index) < from.hints.branches;
  const std::size_t chosen = from.branch.value_or(sizeof...(Index)) - (passes_null ? 1 : 0);
  if (chosen >= sizeof...(Index)) throw_unfit(from);
  ((chosen == Index ? from_value(from, value.template emplace<Index>(), units) : void()), ...);
}

template <class T>
void from_value(const Value& from, T& value, [[maybe_unused]] Units units) {
  if constexpr (std::same_as<T, Value>) {
    value = from;
  } else if constexpr (HasPlainForm<T>) {
    PlainForm<T> plain{};
    from_value(from, plain, {{}, units.is_stored});
    value = from_plain_form<T>(plain);
  } else if constexpr (HasNames<T>) {
    set_enumerator(expect<std::string>(from), value);
  } else if constexpr (std::same_as<T, std::monostate>) {
    expect<std::nullptr_t>(from);
  } else if constexpr (Span<T>) {
    value = T{json::narrow<typename T::rep>(duration_in(from, units, T{1}))};
  } else if constexpr (SysTime<T>) {
    using Step = typename T::duration;
    value = T{Step{json::narrow<typename T::rep>(time_in(from, units, Step{1}))}};
  } else if constexpr (std::floating_point<T>) {
    const auto* whole = std::get_if<std::int64_t>(&from.data);
    value = whole != nullptr ? static_cast<T>(*whole) : static_cast<T>(expect<double>(from));
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    const std::int64_t number = integer_in(from);
    if (!std::in_range<T>(number)) throw_out_of_range();
    value = static_cast<T>(number);
  } else if constexpr (std::same_as<T, std::string>) {
    value = text_in(from);
  } else if constexpr (std::same_as<T, Decimal>) {
    value = decimal_in(from);
  } else if constexpr (is_among<T, decltype(Value::data)>) {
    value = expect<T>(from);
  } else if constexpr (is_optional<T>) {
    from.data.index() == 0 ? value.reset()
                           : from_value(from, value ? *value : value.emplace(), units);
  } else if constexpr (Variant<T>) {
    from_branch(from, value, units, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (HasFields<T>) {
    from_record(from, value, units.is_stored);
  } else if constexpr (json::MapByString<T>) {
    value.clear();
    for (const auto& [name, item] : expect<Value::Fields>(from))
      from_value(item, value[name], units);
  } else if constexpr (Sequence<T> && !Map<T>) {
    value.clear();
    for (const Value& element : expect<Value::Array>(from)) {
      typename T::value_type item{};
      from_value(element, item, units);
      value.insert(value.end(), std::move(item));
    }
  } else {
    refuse_member_type<T>();
  }
}

}  // namespace weir::detail::avro

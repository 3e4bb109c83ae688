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

template <class T>
concept Variant = requires { std::variant_size<T>::value; };

[[noreturn]] void throw_unfit(const Value& found);

template <class T>
Value to_value(const T& value) {
  if constexpr (std::same_as<T, Value>) {
    return value;
  } else if constexpr (is_among<T, decltype(Value::data)>) {
    return {value};
  } else if constexpr (std::integral<T>) {
    if (!std::in_range<std::int64_t>(value)) json::throw_out_of_range();
    return {static_cast<std::int64_t>(value)};
  } else if constexpr (std::floating_point<T>) {
    return {static_cast<double>(value)};
  } else if constexpr (is_optional<T>) {
    return value ? to_value(*value) : Value{};
  } else if constexpr (Variant<T>) {
    return {std::visit([](const auto& each) { return to_value(each); }, value).data, value.index()};
  } else if constexpr (HasFields<T>) {
    Value::Fields fields;
    std::apply(
        [&](auto... each) { (fields.emplace_back(each.name, to_value(value.*each.member)), ...); },
        T::fields());
    return {std::move(fields)};
  } else if constexpr (json::Map<T>) {
    Value::Fields entries;
    for (const auto& [name, item] : value) entries.emplace_back(name, to_value(item));
    return {std::move(entries)};
  } else {
    static_assert(json::Sequence<T>, "weir: give this type a static fields(); see weir/fields.hpp");
    Value::Array items;
    for (const typename T::value_type& item : value) items.push_back(to_value(item));
    return {std::move(items)};
  }
}

template <class T>
const T& expect(const Value& value) {
  const T* held = std::get_if<T>(&value.data);
  if (held == nullptr) throw_unfit(value);
  return *held;
}

template <class T>
void from_value(const Value& from, T& value);

template <class T>
void from_field(const Value& record, std::string_view name, T& value) {
  const Value* field = record.find(name);
  if (field == nullptr && !is_optional<T>) json::throw_in_field(name, "the schema lacks it");
  try {
    field != nullptr ? from_value(*field, value) : void(value = T{});
  } catch (const SerdeError& error) {
    json::throw_in_field(name, error.what());
  }
}

template <class T, std::size_t... Index>
void from_branch(const Value& from, T& value, std::index_sequence<Index...> /*all*/) {
  if (from.branch.value_or(sizeof...(Index)) >= sizeof...(Index)) throw_unfit(from);
  ((from.branch == Index ? from_value(from, value.template emplace<Index>()) : void()), ...);
}

template <class T>
void from_value(const Value& from, T& value) {
  if constexpr (std::same_as<T, Value>) {
    value = from;
  } else if constexpr (std::same_as<T, Timestamp>) {
    const auto* fine = std::get_if<weir::avro::MicroTime>(&from.data);
    value = fine != nullptr ? std::chrono::floor<Duration>(*fine) : expect<Timestamp>(from);
  } else if constexpr (std::floating_point<T>) {
    const auto* whole = std::get_if<std::int64_t>(&from.data);
    value = whole != nullptr ? static_cast<T>(*whole) : static_cast<T>(expect<double>(from));
  } else if constexpr (is_among<T, decltype(Value::data)>) {
    value = expect<T>(from);
  } else if constexpr (std::integral<T>) {
    if (!std::in_range<T>(expect<std::int64_t>(from))) json::throw_out_of_range();
    value = static_cast<T>(expect<std::int64_t>(from));
  } else if constexpr (is_optional<T>) {
    from.data.index() == 0 ? value.reset() : from_value(from, value ? *value : value.emplace());
  } else if constexpr (Variant<T>) {
    from_branch(from, value, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (HasFields<T>) {
    expect<Value::Fields>(from);
    std::apply([&](auto... each) { (from_field(from, each.name, value.*each.member), ...); },
               T::fields());
  } else if constexpr (json::Map<T>) {
    value.clear();
    for (const auto& [name, item] : expect<Value::Fields>(from)) from_value(item, value[name]);
  } else {
    value.clear();
    for (const Value& element : expect<Value::Array>(from)) {
      typename T::value_type item{};
      from_value(element, item);
      value.insert(value.end(), std::move(item));
    }
  }
}

}  // namespace weir::detail::avro

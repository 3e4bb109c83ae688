#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weir/detail/builtin_serdes.hpp"

namespace weir::detail {

/// The parts of a value of `serde::ordered`, a letter each: `i` for a signed number, `u` for an
/// unsigned one, `f` for floating point, `s` for text, `t` for a time and `d` for a duration.
struct OrderedForm {
  /// Its Structure's type is this, followed by the letters.
  static constexpr std::string_view name = "ordered ";

  static void append(std::int64_t number, std::string& out) {
    append(static_cast<std::uint64_t>(number) ^ sign, out);
  }
  static void append(std::uint64_t number, std::string& out) { append_big_endian(number, out); }
  static void append(double number, std::string& out);
  static void append(std::string_view text, std::string& out);
  /// Each takes its part off the front of `bytes`, or throws SerdeError.
  static void take(std::string_view& bytes, std::int64_t& number);
  static void take(std::string_view& bytes, std::uint64_t& number);
  static void take(std::string_view& bytes, double& number);
  static void take(std::string_view& bytes, std::string& text);
  [[noreturn]] static void throw_misfit();

  /// One part is plain text, and several are a JSON array.
  [[nodiscard]] std::string to_text(std::string_view bytes) const;
  [[nodiscard]] std::string from_text(std::string_view text) const;

  static constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  std::string letters;
};

/// Shows each part of a value that is no tuple.
template <class T, class Visit>
void for_each_ordered_part(T& value, const Visit& visit) {
  if constexpr (requires { std::tuple_size<std::remove_const_t<T>>::value; }) {
    std::apply([&](auto&... parts) { (detail::for_each_ordered_part(parts, visit), ...); }, value);
  } else {
    visit(value);
  }
}

template <class T>
constexpr char ordered_letter() {
  if constexpr (std::is_enum_v<T>) {
    return ordered_letter<std::underlying_type_t<T>>();
  } else {
    constexpr char letter = std::signed_integral<T>                             ? 'i'
                            : std::unsigned_integral<T>                         ? 'u'
                            : std::same_as<T, double> || std::same_as<T, float> ? 'f'
                            : std::same_as<T, std::string>                      ? 's'
                            : std::same_as<T, Timestamp>                        ? 't'
                            : std::same_as<T, Duration>                         ? 'd'
                                                                                : '?';
    static_assert(letter != '?',
                  "weir: serde::ordered takes numbers, enums, std::string, Timestamp, Duration and "
                  "tuples of them");
    return letter;
  }
}

template <class T>
struct OrderedSerde {
  using Value = T;

  static void encode(const T& value, std::string& out) {
    for_each_ordered_part(value,
                          [&](const auto& part) { OrderedForm::append(widened(part), out); });
  }
  static void decode(std::string_view bytes, T& value) {
    for_each_ordered_part(value, [&]<class Part>(Part& part) { take(bytes, part); });
    if (!bytes.empty()) OrderedForm::throw_misfit();
  }
  static std::string to_text(std::string_view bytes, const SerdeContext& /*context*/) {
    return form().to_text(bytes);
  }
  static std::string from_text(std::string_view text, const SerdeContext& /*context*/) {
    return form().from_text(text);
  }
  static Structure structure() {
    return Structure{std::string{OrderedForm::name} + form().letters};
  }

 private:
  static OrderedForm form() {
    OrderedForm all;
    const T value{};
    for_each_ordered_part(value,
                          [&]<class Part>(const Part&) { all.letters += ordered_letter<Part>(); });
    return all;
  }

  template <class Part>
  static auto widened(const Part& part) {
    constexpr char letter = ordered_letter<Part>();
    if constexpr (letter == 's') {
      return std::string_view{part};
    } else if constexpr (letter == 't') {
      return std::int64_t{part.time_since_epoch().count()};
    } else if constexpr (letter == 'd') {
      return std::int64_t{part.count()};
    } else {
      using Whole = std::conditional_t<letter == 'i', std::int64_t, std::uint64_t>;
      return static_cast<std::conditional_t<letter == 'f', double, Whole>>(part);
    }
  }

  template <class Part>
  static void take(std::string_view& bytes, Part& part) {
    constexpr char letter = ordered_letter<Part>();
    if constexpr (letter == 's') {
      OrderedForm::take(bytes, part);
    } else {
      decltype(widened(part)) number{};
      OrderedForm::take(bytes, number);
      part = Part(std::conditional_t < letter == 't', Duration, Part > (number));
      if (letter != 'f' && widened(part) != number) OrderedForm::throw_misfit();
    }
  }
};

template <class T, class... More>
using OrderedValue = std::conditional_t<sizeof...(More) == 0, T, std::tuple<T, More...>>;

/// The plain serdes of numbers would put a map's negative subkeys last.
template <class S>
S in_order_of_value(const S& serde) {
  return serde;
}
template <class T, class Bits>
OrderedSerde<T> in_order_of_value(const NumberSerde<T, Bits>& /*serde*/) {
  return {};
}

}  // namespace weir::detail

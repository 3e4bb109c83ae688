#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <string>
#include <utility>
#include <variant>

#include "weir/detail/json_tokens.hpp"

// Between users' types and JSON.

namespace weir::detail::json {

template <class T>
concept MapByString = Map<T> && std::constructible_from<typename T::key_type, std::string> &&
                      std::convertible_to<typename T::key_type, std::string_view>;
using Bytes = std::vector<std::byte>;

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

/// The kinds of token as which a type is written, by which a variant knows it again.
template <class T>
constexpr unsigned kinds_of() {
  if constexpr (HasPlainForm<T>) {
    return kinds_of<PlainForm<T>>();
  } else if constexpr (HasFields<T> || Map<T>) {
    return bit(Kind::object);
  } else if constexpr (is_optional<T>) {
    return bit(Kind::null) | kinds_of<typename T::value_type>();
  } else if constexpr (std::same_as<T, std::monostate> || std::same_as<T, bool>) {
    return bit(std::same_as<T, bool> ? Kind::boolean : Kind::null);
  } else if constexpr (std::is_arithmetic_v<T> || Span<T>) {
    return bit(std::floating_point<T> ? Kind::fraction : Kind::integer);
  } else if constexpr (std::same_as<T, Decimal>) {
    return bit(Kind::integer) | bit(Kind::fraction);
  } else {
    constexpr bool is_text = std::same_as<T, std::string> || std::same_as<T, Bytes>;
    return bit(Sequence<T> && !is_text ? Kind::array : Kind::string);
  }
}

template <class... Alternatives>
constexpr bool check_alternatives(const std::variant<Alternatives...>* /*type*/) {
  constexpr unsigned structs = ((HasFields<Alternatives> ? bit(Kind::object) : 0) | ...);
  constexpr bool are_distinct =
      (structs + ... + (HasFields<Alternatives> ? 0 : kinds_of<Alternatives>())) ==
      (kinds_of<Alternatives>() | ...);
  static_assert(
      are_distinct,
      "weir: two of this variant's types look alike in JSON; only structs may be several");
  return are_distinct;
}

/// Whether it surely has a JSON form. Asking never fails to compile.
template <class T, int Depth = 0>
constexpr bool is_mapped() {
  if constexpr (Depth > 8 || HasNames<T>) {  // NOLINT(bugprone-branch-clone): the order matters.
    return true;
  } else if constexpr (HasPlainForm<T>) {
    return is_mapped<PlainForm<T>, Depth + 1>();
  } else if constexpr (HasFields<T>) {
    constexpr auto is_member_mapped = []<class Member>(const Field<Member>*) {
      if constexpr (requires(Member member) { with_rules(member); })
        return is_mapped<typename decltype(with_rules(Member{}))::Held, Depth + 1>();
      return true;
    };
    return [=]<class... Fields>(const std::tuple<Fields...>*) {
      return (is_member_mapped(static_cast<const Fields*>(nullptr)) && ...);
    }(static_cast<const decltype(fields_of<T>())*>(nullptr));
  } else if constexpr (MapByString<T>) {
    return is_mapped<typename T::mapped_type, Depth + 1>();
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, Bytes>) {
    return true;
  } else if constexpr (is_optional<T> || (Sequence<T> && !Map<T>)) {
    return is_mapped<typename T::value_type, Depth + 1>();
  } else {
    return std::is_arithmetic_v<T> || SysTime<T> || Span<T> || std::same_as<T, Decimal> ||
           std::same_as<T, Uuid>;
  }
}

template <class T>
void write(const T& value, std::string& out, const Rules& rules = {});

template <class T>
void write_field(std::string_view name, const T& value, std::string& out, const Rules& rules = {}) {
  write_name(name, out);
  write(value, out, rules);
  out += ',';
}

template <class T, class Member>
void write_member(const T& owner, std::string_view name, const Member& member, std::string& out,
                  [[maybe_unused]] Duration utc_offset) {
  if constexpr (std::same_as<Member, Constant>) {
    write_field(name, std::string{member.text}, out);
  } else {
    if constexpr (is_optional<typename Member::Held>) {
      if (!(owner.*member.pointer) && !member.has_default) return;
    }
    write_field(name, owner.*member.pointer, out, {utc_offset, member.form});
  }
}

template <class T>
void write_alternative(const T& value, std::string& out, const Rules& rules) {
  const std::size_t start = out.size();
  write(value, out, rules);
  // Or it would come back as an integer.
  if (std::floating_point<T> && out.find_first_of(".e\"", start) == std::string::npos) out += ".0";
}

template <class T>
void write(const T& value, std::string& out, [[maybe_unused]] const Rules& rules) {
  if constexpr (HasPlainForm<T>) {
    write(Mapping<T>::to_plain(value), out, {rules.utc_offset});
  } else if constexpr (HasFields<T>) {
    out += '{';
    for_each_member<T>([&](std::string_view name, const auto& member) {
      write_member(value, name, member, out, rules.utc_offset);
    });
    close('}', out);
  } else if constexpr (HasNames<T>) {
    write_string(name_of_enumerator(value), out);
  } else if constexpr (std::same_as<T, std::string>) {
    write_string(value, out);
  } else if constexpr (std::same_as<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::signed_integral<T>) {
    write_number(std::int64_t{value}, out);
  } else if constexpr (std::unsigned_integral<T>) {
    write_number(std::uint64_t{value}, out);
  } else if constexpr (std::floating_point<T>) {
    write_number(value, out);
  } else if constexpr (SysTime<T>) {
    write_time(value.time_since_epoch().count(), typename T::duration{1}, rules, out);
  } else if constexpr (Span<T>) {
    write_duration(value.count(), T{1}, rules.form.unit, out);
  } else if constexpr (std::same_as<T, Decimal>) {
    write_decimal(value, out);
  } else if constexpr (std::same_as<T, Uuid>) {
    UuidSerde::encode(value, out += '"');
    out += '"';
  } else if constexpr (std::same_as<T, Bytes>) {
    write_bytes(value, out);
  } else if constexpr (std::same_as<T, std::monostate>) {
    out += "null";
  } else if constexpr (is_optional<T>) {
    value ? write(*value, out, rules) : void(out += "null");
  } else if constexpr (Variant<T>) {
    std::visit([&](const auto& held) { write_alternative(held, out, rules); }, value);
  } else if constexpr (MapByString<T>) {
    out += '{';
    for (const auto& [name, item] : value) write_field(name, item, out, rules);
    close('}', out);
  } else if constexpr (Sequence<T> && !Map<T>) {
    out += '[';
    for (const typename T::value_type& item : value) {
      write(item, out, rules);
      out += ',';
    }
    close(']', out);
  } else {
    refuse_member_type<T>();
  }
}

template <class T>
void read(const Token& json, T& value, const Rules& rules);

/// Debezium has no placeholder for an array of these.
template <class T>
constexpr bool is_array_of_reals() {
  if constexpr (is_optional<T>) {
    return is_array_of_reals<typename T::value_type>();
  } else if constexpr (Sequence<T>) {
    using Item = typename T::value_type;
    return std::floating_point<Item> || std::same_as<Item, Decimal> ||
           std::same_as<Item, std::optional<double>> || std::same_as<Item, std::optional<float>> ||
           std::same_as<Item, std::optional<Decimal>>;
  } else {
    return false;
  }
}

template <class T, class Member>
void read_member(const Token* json, T& owner, const Member& member, Rules rules) {
  if constexpr (std::same_as<Member, Constant>) {
    if (json == nullptr) throw SerdeError{"it is missing"};
    if (!is_text(*json, member.text)) throw_mismatch(member.text, *json);
  } else {
    constexpr bool takes_null = is_optional<typename Member::Held>;
    auto& value = owner.*member.pointer;
    if constexpr (is_array_of_reals<typename Member::Held>()) {
      if (rules.may_omit_arrays && json != nullptr && json->kind == Kind::null)
        throw_omitted_array();
    }
    rules.form = member.form;
    if (member.has_default && (json == nullptr || (json->kind == Kind::null && !takes_null))) {
      value = defaults_of<T>().*member.pointer;
    } else if (json != nullptr) {
      read(*json, value, rules);
    } else if constexpr (takes_null) {
      value.reset();
    } else {
      throw SerdeError{"it is missing"};
    }
  }
}

template <class T>
void read_struct(const Token& json, T& value, const Rules& rules) {
  std::array<Wanted, std::tuple_size_v<decltype(fields_of<T>())>> wanted;
  Wanted* next = wanted.data();
  for_each_member<T>([&](std::string_view name, const auto& /*member*/) { (next++)->name = name; });
  find_all(json, wanted);
  next = wanted.data();
  for_each_member<T>([&](std::string_view name, const auto& member) {
    const Token* field = (next++)->found;
    try {
      read_member(field != nullptr ? field : find(json, name), value, member, rules);
    } catch (const SerdeError& error) {
      throw_in_field(name, error.what());
    }
  });
}

/// How well a token suits one of a variant's types: 0 not at all. A struct suits it the better, the
/// more of its fields are there.
template <class T>
int suitability(const Token& json) {
  if ((kinds_of<T>() & bit(json.kind)) == 0)
    return std::floating_point<T> && json.kind == Kind::integer ? 1 : 0;
  int found = 0;
  bool is_possible = true;
  if constexpr (HasFields<T> && !HasPlainForm<T>) {
    for_each_member<T>([&]<class Member>(std::string_view name, const Member& member) {
      const Token* field = find(json, name);
      found += field != nullptr ? 1 : 0;
      if constexpr (std::same_as<Member, Constant>) {
        is_possible = is_possible && field != nullptr && is_text(*field, member.text);
      } else if (field == nullptr && !member.has_default && !is_optional<typename Member::Held>) {
        is_possible = false;
      }
    });
  }
  return is_possible ? 2 + found : 0;
}

template <class T, std::size_t... Index>
void read_variant(const Token& json, T& value, const Rules& rules, std::index_sequence<Index...>) {
  if constexpr (check_alternatives(static_cast<const T*>(nullptr))) {
    const std::array scores{suitability<std::variant_alternative_t<Index, T>>(json)...};
    int best = 0;
    for (const int score : scores) best = score > best ? score : best;
    if (best == 0 || ((scores[Index] == best ? 1 : 0) + ...) > 1)
      throw_no_alternative(json, best > 0);
    ((scores[Index] == best ? read(json, value.template emplace<Index>(), rules) : void()), ...);
  }
}

template <class T, class Wide>
T narrow(Wide number) {
  const auto narrowed = static_cast<T>(number);
  if constexpr (std::floating_point<T>) {
    if (std::isinf(narrowed) && !std::isinf(number)) throw_out_of_range();
  } else if (narrowed != number) {
    throw_out_of_range();
  }
  return narrowed;
}

template <class T>
void read(const Token& json, T& value, [[maybe_unused]] const Rules& rules) {
  if constexpr (HasPlainForm<T>) {
    PlainForm<T> plain{};
    read(json, plain, rules);
    value = from_plain_form<T>(plain);
  } else if constexpr (HasFields<T>) {
    read_struct(json, value, rules);
  } else if constexpr (HasNames<T>) {
    std::string scratch;
    set_enumerator(read_text(json, scratch), value);
  } else if constexpr (std::same_as<T, std::string>) {
    read_string(json, value);
  } else if constexpr (std::same_as<T, bool>) {
    value = read_bool(json);
  } else if constexpr (std::signed_integral<T>) {
    value = narrow<T>(read_int64(json));
  } else if constexpr (std::unsigned_integral<T>) {
    value = narrow<T>(read_uint64(json));
  } else if constexpr (std::floating_point<T>) {
    value = narrow<T>(read_double(json));
  } else if constexpr (SysTime<T>) {
    using Step = typename T::duration;
    value = T{Step{narrow<typename T::rep>(read_time(json, rules, Step{1}))}};
  } else if constexpr (Span<T>) {
    value = T{narrow<typename T::rep>(read_duration(json, rules, T{1}))};
  } else if constexpr (std::same_as<T, Decimal>) {
    read_decimal(json, value);
  } else if constexpr (std::same_as<T, Uuid>) {
    std::string scratch;
    UuidSerde::decode(read_text(json, scratch), value);
  } else if constexpr (std::same_as<T, Bytes>) {
    read_bytes(json, value);
  } else if constexpr (std::same_as<T, std::monostate>) {
    if (json.kind != Kind::null) throw_mismatch("null", json);
  } else if constexpr (is_optional<T>) {
    json.kind == Kind::null ? value.reset() : read(json, value ? *value : value.emplace(), rules);
  } else if constexpr (Variant<T>) {
    read_variant(json, value, rules, std::make_index_sequence<std::variant_size_v<T>>{});
  } else if constexpr (MapByString<T>) {
    value.clear();
    for_each_field(json, [&](std::string_view name, const Token& item) {
      read(item, value[std::string{name}], rules);
    });
  } else if constexpr (Sequence<T> && !Map<T>) {
    value.clear();
    for_each_element(json, [&](const Token& element) {
      typename T::value_type item{};
      read(element, item, rules);
      value.insert(value.end(), std::move(item));
    });
  } else {
    refuse_member_type<T>();
  }
}

}  // namespace weir::detail::json

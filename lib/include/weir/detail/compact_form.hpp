#pragma once

#include <cstring>

#include "weir/detail/json_mapping.hpp"
#include "weir/detail/varints.hpp"

// A struct's members one after another, with no names. docs/formats.md has the layout.

namespace weir::detail::compact {

/// Whatever has no form of its own is held as its JSON.
enum class Type : char {
  json = 'j',
  constant = 'c',
  text = 's',
  boolean = 'b',
  integer = 'i',
  natural = 'u',
  float32 = 'f',
  float64 = 'd',
  time = 't',
  optional = '?',
  sequence = '[',
  fields = '{',
};

/// A type may contain itself.
inline constexpr int deepest = 6;

template <class T, int Depth>
constexpr Type type_of() {
  if (HasPlainForm<T> || HasNames<T> || Depth > deepest) return Type::json;
  if (HasFields<T>) return Type::fields;
  if (std::same_as<T, std::string>) return Type::text;
  if (std::same_as<T, bool>) return Type::boolean;
  if (std::integral<T>) return std::is_signed_v<T> ? Type::integer : Type::natural;
  if (std::same_as<T, float>) return Type::float32;
  if (std::same_as<T, double>) return Type::float64;
  if (std::same_as<T, Timestamp>) return Type::time;
  if (is_optional<T>) return Type::optional;
  return Sequence<T> && !Map<T> && !std::same_as<T, json::Bytes> ? Type::sequence : Type::json;
}

/// Only JSON knows the form that a member states for its times.
template <class Member>
bool is_held_as_json(const Member& member) {
  if constexpr (holds_times<typename Member::Held>() || holds_times<typename Member::Held>(true))
    return member.form.unit.count() != 0 || member.form.format != nullptr;
  return false;
}

/// False unless it is UTF-8.
bool write_text(std::string_view text, std::string& out);
void add_field(std::string_view name, bool omits_null, std::string_view layout, std::string& out);

template <class T, int Depth = 0>
std::string layout_of() {
  constexpr Type type = type_of<T, Depth>();
  std::string layout(1, static_cast<char>(type));
  if constexpr (type == Type::optional || type == Type::sequence) {
    layout += layout_of<typename T::value_type, Depth + 1>();
  } else if constexpr (type == Type::fields) {
    for_each_member<T>([&]<class Member>(std::string_view name, const Member& member) {
      if constexpr (std::same_as<Member, Constant>) {
        add_field(name, false, std::string{"c"}.append(member.text), layout);
      } else {
        using Held = typename Member::Held;
        add_field(name, is_optional<Held> && !member.has_default,
                  is_held_as_json(member) ? "j" : layout_of<Held, Depth + 1>(), layout);
      }
    });
  }
  return layout;
}

template <class T>
bool write_as_json(const T& value, std::string& out, TimeForm form = {}) {
  std::string text;
  json::write(value, text, {.form = form});
  append_sized(text, out);
  return true;
}

template <class T, int Depth = 0>
bool write(const T& value, std::string& out) {
  constexpr Type type = type_of<T, Depth>();
  bool fits = true;
  if constexpr (type == Type::fields) {
    for_each_member<T>([&]<class Member>(std::string_view, [[maybe_unused]] const Member& member) {
      if constexpr (!std::same_as<Member, Constant>) {
        const auto& held = value.*member.pointer;
        fits &= is_held_as_json(member) ? write_as_json(held, out, member.form)
                                        : write<typename Member::Held, Depth + 1>(held, out);
      }
    });
  } else if constexpr (type == Type::text) {
    fits = write_text(value, out);
  } else if constexpr (type == Type::boolean || type == Type::natural) {
    append_varint(value, out);
  } else if constexpr (type == Type::integer) {
    append_zigzag(value, out);
  } else if constexpr (type == Type::float32) {
    NumberSerde<float, std::uint32_t>::encode(value, out);
  } else if constexpr (type == Type::float64) {
    NumberSerde<double, std::uint64_t>::encode(value, out);
  } else if constexpr (type == Type::time) {
    constexpr Duration year_10000{253'402'300'800'000};
    append_zigzag(value.time_since_epoch().count(), out);
    fits = value >= Timestamp{} && value.time_since_epoch() < year_10000;
  } else if constexpr (type == Type::optional) {
    out += value ? '\1' : '\0';
    fits = !value || write<typename T::value_type, Depth + 1>(*value, out);
  } else if constexpr (type == Type::sequence) {
    for (const typename T::value_type& item : value)
      fits &= write<typename T::value_type, Depth + 1>(item, out += '\1');
    out += '\0';
  } else {
    write_as_json(value, out);
  }
  return fits;
}

template <class T>
void read_as_json(VarintReader& in, T& value, TimeForm form = {}) {
  json::read(json::Document{in.sized()}.root(), value, {.form = form});
}

template <class T, int Depth = 0>
void read(VarintReader& in, T& value) {
  constexpr Type type = type_of<T, Depth>();
  if constexpr (type == Type::fields) {
    for_each_member<T>([&]<class Member>(std::string_view, [[maybe_unused]] const Member& member) {
      if constexpr (!std::same_as<Member, Constant>) {
        auto& held = value.*member.pointer;
        is_held_as_json(member) ? read_as_json(in, held, member.form)
                                : read<typename Member::Held, Depth + 1>(in, held);
      }
    });
  } else if constexpr (type == Type::text) {
    value.clear();
    value.append(in.sized());
  } else if constexpr (type == Type::boolean) {
    value = in.varint() != 0;
  } else if constexpr (type == Type::natural) {
    value = json::narrow<T>(in.varint());
  } else if constexpr (type == Type::integer) {
    value = json::narrow<T>(in.zigzag());
  } else if constexpr (type == Type::float32) {
    NumberSerde<float, std::uint32_t>::decode(in.take(sizeof value), value);
  } else if constexpr (type == Type::float64) {
    NumberSerde<double, std::uint64_t>::decode(in.take(sizeof value), value);
  } else if constexpr (type == Type::time) {
    value = Timestamp{Duration{in.zigzag()}};
  } else if constexpr (type == Type::optional) {
    if (in.byte() == 0) return value.reset();
    read<typename T::value_type, Depth + 1>(in, value ? *value : value.emplace());
  } else if constexpr (type == Type::sequence) {
    for (value.clear(); in.byte() != 0;) {
      typename T::value_type item{};
      read<typename T::value_type, Depth + 1>(in, item);
      value.insert(value.end(), std::move(item));
    }
  } else {
    read_as_json(in, value);
  }
}

template <class T>
CompactForm form() {
  if constexpr (type_of<T, 0>() == Type::fields || type_of<T, 0>() == Type::sequence) {
    return {layout_of<T>(),
            [](const void* value, std::string& out) {
              return write(*static_cast<const T*>(value), out);
            },
            [](std::string_view bytes, void* value) {
              VarintReader in{bytes};
              read(in, *static_cast<T*>(value));
            }};
  }
  return {};
}

}  // namespace weir::detail::compact

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/detail/big_endian.hpp"
#include "weir/detail/codec.hpp"

namespace weir {

struct Uuid;

namespace detail {

[[noreturn]] void throw_wrong_size(std::size_t expected, std::size_t found);

template <class T>
struct TextSerde {
  using Value = T;
  using IsVerbatim = void;
  static void encode(const T& value, std::string& out) { out.append(value); }
  static void decode(std::string_view bytes, T& value) { value = bytes; }
  static Structure structure() { return Structure{"bytes"}; }
};

struct BytesSerde {
  using Value = std::vector<std::byte>;
  static void encode(const Value& value, std::string& out);
  static void decode(std::string_view bytes, Value& value);
  static std::string print(const Value& value);
  static Value parse(std::string_view text);
  static Structure structure() { return Structure{"bytes"}; }
};

template <class T, class Bits = T>
struct NumberSerde {
  using Value = T;
  static void encode(T value, std::string& out) {
    append_big_endian(std::bit_cast<Bits>(value), out);
  }
  static void decode(std::string_view bytes, T& value) {
    if (bytes.size() != sizeof(T)) throw_wrong_size(sizeof(T), bytes.size());
    value = std::bit_cast<T>(load_big_endian<Bits>(bytes));
  }
  static std::string print(T value);
  static T parse(std::string_view text);
  static Structure structure() {
    return Structure{(std::integral<T> ? "int" : "float") + std::to_string(8 * sizeof(T))};
  }
};

struct BooleanSerde {
  using Value = bool;
  static void encode(bool value, std::string& out);
  static void decode(std::string_view bytes, bool& value);
  static std::string print(bool value);
  static bool parse(std::string_view text);
  static Structure structure() { return Structure{"boolean"}; }
};

struct UuidSerde {
  using Value = Uuid;
  static void encode(const Uuid& value, std::string& out);
  static void decode(std::string_view bytes, Uuid& value);
  static Structure structure() { return Structure{"uuid"}; }
};

struct UnitSerde {
  using Value = Unit;
  static NullableBytes encode_nullable(Unit, std::string&, const SerdeContext&) { return {}; }
  static void decode_nullable(NullableBytes, Unit&, const SerdeContext&) {}
};

template <class Inner>
struct NullableSerde {
  using Value = std::optional<typename Inner::Value>;
  using HasCompactForm = NullableSerde;

  NullableBytes encode_nullable(const Value& value, std::string& scratch,
                                const SerdeContext& context) const {
    return value ? encode_with(inner, *value, scratch, context) : std::nullopt;
  }
  void decode_nullable(NullableBytes bytes, Value& value, const SerdeContext& context) const {
    if (!bytes) return value.reset();
    // A change event can say in bytes that its row is gone.
    if constexpr (requires { inner.decode_row(*bytes, value, context); }) {
      inner.decode_row(*bytes, value, context);
    } else {
      decode_with(inner, bytes, value ? *value : value.emplace(), context);
    }
  }
  [[nodiscard]] std::string to_text(std::string_view bytes, const SerdeContext& context) const {
    return to_text_with(inner, bytes, context);
  }
  [[nodiscard]] std::string from_text(std::string_view text, const SerdeContext& context) const {
    return from_text_with(inner, text, context);
  }
  [[nodiscard]] ByteForm byte_form() const { return form_of(inner); }
  [[nodiscard]] Structure structure() const { return structure_of(inner); }
  [[nodiscard]] CompactForm compact_form() const {
    CompactForm form = compact_form_of(inner);
    if (form.emplace != nullptr) return {};
    form.unless_null = [](const void* erased) -> const void* {
      const auto& value = *static_cast<const Value*>(erased);
      return value ? &*value : nullptr;
    };
    form.emplace = [](void* erased) -> void* {
      auto& value = *static_cast<Value*>(erased);
      return value ? &*value : &value.emplace();
    };
    return form;
  }

  Inner inner;
};

/// How a window follows its key: a time window has a known size, a session has none.
struct WindowSuffix {
  void append(Window window, std::string& out) const;
  /// Takes the window off the end of `bytes`.
  Window remove(std::string_view& bytes) const;
  static std::string print(Window window);
  /// Takes what `print` gives off the end of `text`.
  static Window parse(std::string_view& text);

  std::optional<Duration> size;
};

template <class Inner>
struct WindowedSerde {
  using Value = Windowed<typename Inner::Value>;
  static_assert(!is_optional<typename Inner::Value>, "weir: a windowed key cannot be null");

  void encode(const Value& value, std::string& out, const SerdeContext& context) const {
    std::string scratch;
    out.append(encode_with(inner, value.key, scratch, context).value_or(""));
    suffix.append(value.window, out);
  }
  void decode(std::string_view bytes, Value& value, const SerdeContext& context) const {
    value.window = suffix.remove(bytes);
    decode_with(inner, bytes, value.key, context);
  }
  [[nodiscard]] std::string to_text(std::string_view bytes, const SerdeContext& context) const {
    const Window window = suffix.remove(bytes);
    return to_text_with(inner, bytes, context) + WindowSuffix::print(window);
  }
  [[nodiscard]] std::string from_text(std::string_view text, const SerdeContext& context) const {
    const Window window = WindowSuffix::parse(text);
    std::string bytes = from_text_with(inner, text, context);
    suffix.append(window, bytes);
    return bytes;
  }
  [[nodiscard]] ByteForm byte_form() const {
    return {form_of(inner).version, suffix.size ? 8U : 16U};
  }
  [[nodiscard]] Structure structure() const {
    return {suffix.size ? "window of " + std::to_string(suffix.size->count()) + " ms" : "session",
            structure_of(inner)};
  }

  Inner inner;
  WindowSuffix suffix;
};

// Nearly every program has these, so the library compiles them once.
extern template class CodecOf<TextSerde<std::string>>;
extern template class CodecOf<NumberSerde<std::int64_t>>;
extern template class CodecOf<NullableSerde<TextSerde<std::string>>>;
extern template class CodecOf<NullableSerde<NumberSerde<std::int64_t>>>;

}  // namespace detail
}  // namespace weir

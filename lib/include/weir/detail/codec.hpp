#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weir/detail/access.hpp"
#include "weir/detail/row_part.hpp"
#include "weir/detail/structure.hpp"
#include "weir/errors.hpp"
#include "weir/record.hpp"

namespace weir {

template <class T>
class Serde;

namespace detail {

using NullableBytes = std::optional<std::string_view>;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_view = std::is_pointer_v<T> || std::same_as<T, std::string_view>;
template <class T, std::size_t Extent>
inline constexpr bool is_view<std::span<T, Extent>> = true;
template <class T>
inline constexpr bool is_view<Windowed<T>> = is_view<T>;

/// What the library must know of a serde's bytes.
struct ByteForm {
  /// As `serde::upgraded` gives it.
  std::int32_t version = 1;
  /// How many bytes at the end are a window.
  std::size_t window_size = 0;
  /// In a store they begin with headers, which a changelog's record has as its own.
  bool has_headers = false;
  /// Its windows differ in length, and it knows how long each is.
  bool has_uneven_windows = false;
};

/// A quicker form than a JSON serde's bytes, which its values take within a repartition.
struct CompactForm {
  /// Names the fields and their types, so that a build with other fields can make JSON of them.
  /// Empty for a serde that has no such form.
  std::string layout;
  /// Appends. False for a value that only the serde can write or refuse.
  bool (*encode)(const void* value, std::string& out) = nullptr;
  void (*decode)(std::string_view bytes, void* value) = nullptr;
  /// These two are for an optional around such a value.
  const void* (*unless_null)(const void* optional) = nullptr;
  void* (*emplace)(void* optional) = nullptr;
};

/// Appends what the serde would have written. Throws SerdeError if the bytes do not fit the layout.
void expand_compact(std::string_view layout, std::string_view bytes, std::string& json);

/// A serde with its type erased, together with the means to hold values of that type.
class Codec {
 public:
  struct Traits {
    std::size_t size;
    std::size_t alignment;
    bool owns_memory;       ///< Whether a value may be larger than `size`.
    bool is_verbatim;       ///< Whether a value is a string that is its own encoding.
    const void* type;       ///< The `type_tag` of the values.
    const void* bare_type;  ///< Their `bare_type_of`.
    RowPartOf row_part;
    ByteForm form = {};
  };

  explicit Codec(Traits traits) : traits_{traits} {}
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }

  virtual void construct(void* place) const = 0;
  virtual void destroy(void* value) const = 0;
  virtual void reset(void* value) const = 0;
  virtual void copy(const void* from, void* to) const = 0;

  /// The result points into `scratch` or into the value itself.
  virtual NullableBytes encode(const void* value, std::string& scratch,
                               const SerdeContext& context) const = 0;
  virtual void decode(NullableBytes bytes, void* value, const SerdeContext& context) const = 0;

  /// Convert between Kafka's bytes and the readable form of `--input`.
  [[nodiscard]] virtual std::string to_text(std::string_view bytes,
                                            const SerdeContext& context) const = 0;
  [[nodiscard]] virtual std::string from_text(std::string_view text,
                                              const SerdeContext& context) const = 0;

  [[nodiscard]] virtual Structure structure() const = 0;
  [[nodiscard]] virtual CompactForm compact_form() const { return {}; }

 private:
  Traits traits_;
};

/// Takes ownership. `std::make_shared` would be compiled anew for each serde.
std::shared_ptr<const Codec> share(const Codec* codec);

inline bool is_internal_topic(const SerdeContext& context) {
  return context.topic.ends_with("-changelog") || context.topic.ends_with("-repartition");
}

[[noreturn]] void throw_unexpected_null(const SerdeContext& context);

/// Call it in a catch block around a store's serde. `part` is "key" or "value".
[[noreturn]] void throw_undecodable(std::string_view store, std::string_view part,
                                    std::string_view key);

template <class S>
concept Erased = std::same_as<S, Serde<typename S::Value>>;

template <class S>
concept Verbatim = requires { typename S::IsVerbatim; };

template <class S>
ByteForm form_of(const S& serde) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->traits().form;
  } else if constexpr (requires {
                         { serde.byte_form() } -> std::same_as<ByteForm>;
                       }) {
    return serde.byte_form();
  } else {
    return {};
  }
}

template <class S>
Structure structure_of(const S& serde) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->structure();
  } else if constexpr (requires {
                         { serde.structure() } -> std::same_as<Structure>;
                       }) {
    return serde.structure();
  } else {
    return Structure{};
  }
}

template <class S>
CompactForm compact_form_of(const S& serde) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->compact_form();
  } else if constexpr (requires { requires std::same_as<S, typename S::HasCompactForm>; }) {
    // Not for a class that derives from such a serde, and may write other bytes.
    return serde.compact_form();
  } else {
    return {};
  }
}

template <class S, class T>
NullableBytes encode_with(const S& serde, const T& value, std::string& scratch,
                          const SerdeContext& context) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->encode(&value, scratch, context);
  } else if constexpr (requires { serde.encode_nullable(value, scratch, context); }) {
    return serde.encode_nullable(value, scratch, context);
  } else if constexpr (Verbatim<S>) {
    return std::string_view{value};
  } else {
    scratch.clear();
    if constexpr (requires { serde.encode(value, scratch, context); }) {
      serde.encode(value, scratch, context);
    } else {
      serde.encode(value, scratch);
    }
    return std::string_view{scratch};
  }
}

template <class S, class T>
void decode_with(const S& serde, NullableBytes bytes, T& value, const SerdeContext& context) {
  if constexpr (Erased<S>) {
    Access::codec(serde)->decode(bytes, &value, context);
  } else if constexpr (requires { serde.decode_nullable(bytes, value, context); }) {
    serde.decode_nullable(bytes, value, context);
  } else if (!bytes) {
    throw_unexpected_null(context);
  } else if constexpr (requires { serde.decode(*bytes, value, context); }) {
    serde.decode(*bytes, value, context);
  } else {
    serde.decode(*bytes, value);
  }
}

template <class S>
std::string to_text_with(const S& serde, std::string_view bytes, const SerdeContext& context) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->to_text(bytes, context);
  } else if constexpr (requires { serde.to_text(bytes, context); }) {
    return serde.to_text(bytes, context);
  } else if constexpr (requires(typename S::Value value) { serde.print(value); }) {
    typename S::Value value{};
    decode_with(serde, bytes, value, context);
    return serde.print(value);
  } else {
    return std::string{bytes};
  }
}

template <class S>
std::string from_text_with(const S& serde, std::string_view text, const SerdeContext& context) {
  if constexpr (Erased<S>) {
    return Access::codec(serde)->from_text(text, context);
  } else if constexpr (requires { serde.from_text(text, context); }) {
    return serde.from_text(text, context);
  } else if constexpr (requires { serde.parse(text); }) {
    const typename S::Value value = serde.parse(text);
    std::string scratch;
    return std::string{encode_with(serde, value, scratch, context).value_or("")};
  } else {
    return std::string{text};
  }
}

template <class S>
class CodecOf final : public Codec {
  using T = typename S::Value;

 public:
  explicit CodecOf(S serde)
      : Codec{{sizeof(T), alignof(T), !std::is_trivially_copyable_v<T>, Verbatim<S>, &type_tag<T>,
               bare_type_of<T>, erased_row_part<T>, form_of(serde)}},
        serde_{std::move(serde)} {}

  void construct(void* place) const override { ::new (place) T{}; }
  void destroy(void* value) const override { static_cast<T*>(value)->~T(); }
  void reset(void* value) const override { *static_cast<T*>(value) = T{}; }
  void copy(const void* from, void* to) const override {
    *static_cast<T*>(to) = *static_cast<const T*>(from);
  }
  NullableBytes encode(const void* value, std::string& scratch,
                       const SerdeContext& context) const override {
    return encode_with(serde_, *static_cast<const T*>(value), scratch, context);
  }
  void decode(NullableBytes bytes, void* value, const SerdeContext& context) const override {
    decode_with(serde_, bytes, *static_cast<T*>(value), context);
  }
  [[nodiscard]] std::string to_text(std::string_view bytes,
                                    const SerdeContext& context) const override {
    return to_text_with(serde_, bytes, context);
  }
  [[nodiscard]] std::string from_text(std::string_view text,
                                      const SerdeContext& context) const override {
    return from_text_with(serde_, text, context);
  }

  [[nodiscard]] Structure structure() const override { return structure_of(serde_); }
  [[nodiscard]] CompactForm compact_form() const override { return compact_form_of(serde_); }

 private:
  S serde_;
};

}  // namespace detail
}  // namespace weir

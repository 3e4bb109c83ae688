#pragma once

#include <string>
#include <utility>

#include "weir/detail/codec.hpp"

namespace weir::detail {

/// A store has no place for headers but the value's own bytes. See docs/formats.md.
std::string join_headers(const Headers& headers, std::string_view value);
/// Gives the value. Throws SerdeError.
std::string_view split_headers(std::string_view bytes, Headers& headers);

template <class Inner>
struct HeadersSerde {
  using Value = WithHeaders<typename Inner::Value>;

  NullableBytes encode_nullable(const Value& value, std::string& scratch,
                                const SerdeContext& context) const {
    Headers own;
    Headers& headers = context.headers != nullptr ? *context.headers : own;
    headers = value.headers;
    const NullableBytes bytes =
        encode_with(inner, value.value, scratch, {context.topic, context.is_key, &headers});
    if (!bytes || context.headers != nullptr) return bytes;
    return scratch = join_headers(headers, *bytes);
  }

  void decode_nullable(NullableBytes bytes, Value& value, const SerdeContext& context) const {
    value.headers.clear();
    if (bytes && context.headers == nullptr) bytes = split_headers(*bytes, value.headers);
    decode_with(inner, bytes, value.value,
                {context.topic, context.is_key,
                 context.headers != nullptr ? context.headers : &value.headers});
    if (context.headers != nullptr) value.headers = *context.headers;
  }

  [[nodiscard]] std::string to_text(std::string_view bytes, const SerdeContext& context) const {
    if (context.headers != nullptr) return to_text_with(inner, bytes, context);
    Headers headers;
    bytes = split_headers(bytes, headers);
    return to_text_with(inner, bytes, {context.topic, context.is_key, &headers});
  }
  [[nodiscard]] std::string from_text(std::string_view text, const SerdeContext& context) const {
    const std::string bytes = from_text_with(inner, text, context);
    return context.headers != nullptr ? bytes : join_headers({}, bytes);
  }
  [[nodiscard]] ByteForm byte_form() const { return {form_of(inner).version, 0, true}; }
  [[nodiscard]] Structure structure() const { return structure_of(inner); }

  Inner inner;
};

}  // namespace weir::detail

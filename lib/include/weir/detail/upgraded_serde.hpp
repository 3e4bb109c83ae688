#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "weir/detail/codec.hpp"

namespace weir::detail {

/// The mark with which a stored value of version 2 or later begins. Other programs read the
/// user's own topics, so only internal ones have marks. See docs/formats.md.
struct VersionMark {
  static constexpr std::size_t size = 8;

  /// Throws UsageError.
  VersionMark(std::int32_t own, std::int32_t earlier);

  void append(std::string& out) const;
  /// False for an earlier version. Throws SerdeError for an unknown one.
  [[nodiscard]] bool begins(std::string_view bytes) const;

  std::int32_t version;
  std::int32_t earlier_version;
};

template <class Current, class Earlier, class Convert>
struct UpgradedSerde {
  using Value = Current::Value;

  NullableBytes encode_nullable(const Value& value, std::string& scratch,
                                const SerdeContext& context) const {
    const NullableBytes bytes = encode_with(current, value, scratch, context);
    if (!bytes || !is_internal_topic(context)) return bytes;
    std::string marked;
    mark.append(marked);
    return scratch = std::move(marked += *bytes);
  }

  void decode_nullable(NullableBytes bytes, Value& value, const SerdeContext& context) const {
    if (!bytes || !is_internal_topic(context)) return decode_with(current, bytes, value, context);
    if (mark.begins(*bytes))
      return decode_with(current, bytes->substr(VersionMark::size), value, context);
    typename Earlier::Value old{};
    decode_with(earlier, bytes, old, context);
    value = std::invoke(convert, std::move(old));
  }

  [[nodiscard]] std::string to_text(std::string_view bytes, const SerdeContext& context) const {
    Value value{};
    decode_nullable(bytes, value, context);
    std::string scratch;
    return to_text_with(current, encode_with(current, value, scratch, context).value_or(""),
                        context);
  }
  [[nodiscard]] std::string from_text(std::string_view text, const SerdeContext& context) const {
    std::string bytes;
    if (is_internal_topic(context)) mark.append(bytes);
    return bytes += from_text_with(current, text, context);
  }
  [[nodiscard]] ByteForm byte_form() const { return {mark.version}; }
  [[nodiscard]] Structure structure() const {
    Structure all = structure_of(earlier).with_versions();
    all.add(std::to_string(mark.version), structure_of(current), false);
    return all;
  }

  VersionMark mark;
  Current current;
  Earlier earlier;
  Convert convert;
};

}  // namespace weir::detail

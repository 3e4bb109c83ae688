#pragma once

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "serde/version_mark.hpp"
#include "weir/detail/ordered_serde.hpp"
#include "weir/serde.hpp"

namespace weir::detail::tool {

/// Throws UsageError.
inline std::shared_ptr<const Codec> codec_named(const std::string& format) {
  const std::map<std::string, std::shared_ptr<const Codec>> codecs{
      {"string", codec_of(serde::string)},
      {"hex", codec_of(serde::bytes)},
      {"int32", codec_of(serde::int32)},
      {"int64", codec_of(serde::int64)},
      {"float64", codec_of(serde::float64)}};
  if (codecs.contains(format)) return codecs.at(format);
  throw UsageError{in_quotes(format) + " is not string, hex, int32, int64 or float64"};
}

/// `type` ends with the type of the subkey's Structure, if that is known.
inline std::string text_of_subkey(const std::string& type, std::string_view bytes) {
  const std::size_t form = type.find(OrderedForm::name);
  if (form == std::string::npos) return printable(bytes);
  return printable(OrderedForm{type.substr(form + OrderedForm::name.size())}.to_text(bytes));
}

/// Prints stored values. One that `serde::upgraded` has marked comes with its version, since a
/// store may hold several. Hex shows the mark itself.
class ValuePrinter {
 public:
  /// Throws UsageError.
  explicit ValuePrinter(const std::string& format)
      : codec_{codec_named(format)}, shows_marks_{format == "hex"} {}

  [[nodiscard]] std::string operator()(std::string_view bytes) const {
    const auto version = shows_marks_ ? std::nullopt : marked_version(bytes);
    if (!version) return printable(codec_->to_text(bytes, {}));
    return fmt::format("v{}:{}", *version,
                       printable(codec_->to_text(bytes.substr(VersionMark::size), {})));
  }

 private:
  std::shared_ptr<const Codec> codec_;
  bool shows_marks_;
};

}  // namespace weir::detail::tool

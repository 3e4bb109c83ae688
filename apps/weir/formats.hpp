#pragma once

#include <map>

#include "base/text.hpp"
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

}  // namespace weir::detail::tool

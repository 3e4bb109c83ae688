#pragma once

#include <unicode/ucnv.h>

#include <string>
#include <string_view>

namespace weir::detail {

/// Turns a text file's bytes into UTF-8 as they arrive: takes off a byte-order mark, and converts
/// UTF-16 that has one. Other bytes pass unchanged.
class TextDecoder {
 public:
  /// Throws Error for broken UTF-16.
  void decode(std::string_view bytes, bool is_last, std::string& out);

 private:
  std::string start_;
  bool has_started_ = false;
  /// Null unless the text is UTF-16.
  icu::LocalUConverterPointer converter_;
};

/// Throws Error for half of a surrogate pair, which only an escape can leave here.
std::string to_utf8(std::u16string_view text);

}  // namespace weir::detail

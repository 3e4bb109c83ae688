#pragma once

#include <string>
#include <string_view>

namespace weir::detail {

/// Turns a text file's bytes into UTF-8 as they arrive: takes off a byte-order mark, and converts
/// UTF-16. Other bytes pass unchanged.
class TextDecoder {
 public:
  /// Throws Error for broken UTF-16.
  void decode(std::string_view bytes, bool is_last, std::string& out);

 private:
  enum class Encoding { unknown, bytes, utf16_little, utf16_big };

  bool detect(bool is_last);
  void convert_utf16(std::string& out);

  Encoding encoding_ = Encoding::unknown;
  std::string held_;
};

void append_utf8(char32_t code_point, std::string& out);

constexpr bool is_high_surrogate(char32_t unit) { return unit >= 0xd800 && unit < 0xdc00; }
constexpr bool is_low_surrogate(char32_t unit) { return unit >= 0xdc00 && unit < 0xe000; }
constexpr char32_t join_surrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high - 0xd800) << 10U) + (low - 0xdc00);
}

}  // namespace weir::detail

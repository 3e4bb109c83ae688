#include "base/text_decoder.hpp"

#include <array>
#include <utility>

#include "weir/errors.hpp"

namespace weir::detail {

void append_utf8(char32_t code_point, std::string& out) {
  constexpr std::array<char32_t, 3> limits{0x80, 0x800, 0x10000};
  constexpr std::array<char32_t, 4> leads{0x00, 0xc0, 0xe0, 0xf0};
  unsigned trailing = 0;
  while (trailing < limits.size() && code_point >= limits.at(trailing)) ++trailing;
  out += static_cast<char>(leads.at(trailing) | (code_point >> (6 * trailing)));
  while (trailing-- > 0) out += static_cast<char>(0x80U | ((code_point >> (6 * trailing)) & 0x3fU));
}

void TextDecoder::decode(std::string_view bytes, bool is_last, std::string& out) {
  held_.append(bytes);
  if (encoding_ == Encoding::unknown && !detect(is_last)) return;
  if (encoding_ == Encoding::bytes) {
    out.append(held_);
    held_.clear();
    return;
  }
  convert_utf16(out);
  if (is_last && !held_.empty()) throw Error{"the UTF-16 text ends in the middle of a character"};
}

bool TextDecoder::detect(bool is_last) {
  constexpr std::array<std::pair<std::string_view, Encoding>, 3> marks{
      {{"\xef\xbb\xbf", Encoding::bytes},
       {"\xff\xfe", Encoding::utf16_little},
       {"\xfe\xff", Encoding::utf16_big}}};
  for (const auto& [mark, encoding] : marks) {
    if (held_.starts_with(mark)) {
      held_.erase(0, mark.size());
      encoding_ = encoding;
      return true;
    }
    if (!is_last && mark.starts_with(held_)) return false;
  }
  // With no mark, UTF-16 shows by a zero beside its first character.
  if (held_.size() < 2 && !is_last) return false;
  const bool is_wide = held_.size() >= 2 && (held_[0] == '\0') != (held_[1] == '\0');
  encoding_ = !is_wide           ? Encoding::bytes
              : held_[0] == '\0' ? Encoding::utf16_big
                                 : Encoding::utf16_little;
  return true;
}

void TextDecoder::convert_utf16(std::string& out) {
  const std::size_t high_byte = encoding_ == Encoding::utf16_big ? 0 : 1;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return (char32_t{static_cast<unsigned char>(held_[at + high_byte])} << 8U) |
           static_cast<unsigned char>(held_[at + 1 - high_byte]);
  };
  std::size_t at = 0;
  for (; at + 2 <= held_.size(); at += 2) {
    char32_t code_point = unit_at(at);
    if (is_high_surrogate(code_point)) {
      if (at + 4 > held_.size()) break;
      if (is_low_surrogate(unit_at(at + 2))) {
        at += 2;
        code_point = join_surrogates(code_point, unit_at(at));
      }
    }
    if (is_high_surrogate(code_point) || is_low_surrogate(code_point)) {
      throw Error{"the UTF-16 text holds half of a surrogate pair"};
    }
    append_utf8(code_point, out);
  }
  held_.erase(0, at);
}

}  // namespace weir::detail

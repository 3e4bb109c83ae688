#include "base/text_decoder.hpp"

#include <unicode/ustring.h>

#include "weir/errors.hpp"

namespace weir::detail {

std::string to_utf8(std::u16string_view text) {
  std::string out(3 * text.size(), '\0');
  std::int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8(out.data(), static_cast<std::int32_t>(out.size()), &length, text.data(),
              static_cast<std::int32_t>(text.size()), &status);
  if (status > U_ZERO_ERROR) throw Error{"a \\u escape is half of a surrogate pair"};
  out.resize(static_cast<std::size_t>(length));
  return out;
}

void TextDecoder::decode(std::string_view bytes, bool is_last, std::string& out) {
  UErrorCode status = U_ZERO_ERROR;
  if (!has_started_) {
    bytes = start_.append(bytes);
    if (bytes.size() < (bytes.starts_with('\xef') ? 3U : 2U) && !is_last) return;
    has_started_ = true;
    std::int32_t mark = 0;
    const auto seen = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), 3));
    const char* found = ucnv_detectUnicodeSignature(start_.data(), seen, &mark, &status);
    const std::string_view name = found == nullptr ? "" : found;
    if (name.starts_with("UTF-")) bytes.remove_prefix(static_cast<std::size_t>(mark));
    if (name.starts_with("UTF-16")) {
      converter_.adoptInstead(ucnv_open(found, &status));
      ucnv_setToUCallBack(converter_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                          &status);
    }
  }
  if (converter_.getAlias() == nullptr) return static_cast<void>(out.append(bytes));
  std::u16string units((bytes.size() / 2) + 2, u'\0');
  char16_t* target = units.data();
  const char* source = bytes.data();
  ucnv_toUnicode(converter_.getAlias(), &target, target + units.size(), &source,
                 source + bytes.size(), nullptr, static_cast<UBool>(is_last), &status);
  if (status == U_TRUNCATED_CHAR_FOUND)
    throw Error{"the UTF-16 text ends in the middle of a character"};
  if (status > U_ZERO_ERROR) throw Error{"the UTF-16 text holds half of a surrogate pair"};
  out += to_utf8({units.data(), target});
}

}  // namespace weir::detail

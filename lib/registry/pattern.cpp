#include "registry/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>
#include <unicode/uchar.h>

#include <array>

#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail::registry {
namespace {

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2 knows \p{L}, but not its long name \p{Letter}.
std::string with_short_categories(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    if (text.compare(at + 1, 2, "p{") != 0 && text.compare(at + 1, 2, "P{") != 0) continue;
    constexpr std::size_t longest_name = 30;
    std::string name = text.substr(at + 3, longest_name);
    name = name.substr(0, name.find('}'));
    const std::int32_t category = u_getPropertyValueEnum(UCHAR_GENERAL_CATEGORY_MASK, name.c_str());
    if (category == UCHAR_INVALID_CODE) continue;
    text.replace(
        at + 3, name.size(),
        u_getPropertyValueName(UCHAR_GENERAL_CATEGORY_MASK, category, U_SHORT_PROPERTY_NAME));
  }
  return text;
}

}  // namespace

Pattern::Pattern(const std::string& text, std::regex::flag_type /*grammar*/) {
  // In KiB. The other options give `$`, `\uXXXX` and `[^]` their meanings in ECMAScript.
  const std::string limited = "(*LIMIT_HEAP=262144)" + with_short_categories(text);
  constexpr std::uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX |
                                    PCRE2_ALLOW_EMPTY_CLASS | PCRE2_NEVER_BACKSLASH_C;
  int problem = 0;
  PCRE2_SIZE place = 0;
  code_ = {pcre2_compile(reinterpret_cast<PCRE2_SPTR>(limited.data()), limited.size(), options,
                         &problem, &place, nullptr),
           pcre2_code_free};
  if (!code_)
    throw SerdeError{fmt::format("the pattern {}: {}", concealed(text), pcre2_message(problem))};
}

bool Pattern::is_found_in(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  if (!match) throw std::bad_alloc{};
  const int outcome = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                  text.size(), 0, 0, match.get(), nullptr);
  if (outcome >= PCRE2_ERROR_NOMATCH) return outcome != PCRE2_ERROR_NOMATCH;
  throw SerdeError{"a pattern cannot be matched against a string: " + pcre2_message(outcome)};
}

}  // namespace weir::detail::registry

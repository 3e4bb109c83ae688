#pragma once

#include <memory>
#include <regex>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace weir::detail::registry {

/// A JSON Schema's regular expression. Unlike std::regex it goes by characters, and takes no stack
/// for them. Both functions throw SerdeError.
class Pattern {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): it stands in for std::regex.
  static constexpr auto ECMAScript = std::regex::ECMAScript;

  Pattern(const std::string& text, std::regex::flag_type grammar);

  [[nodiscard]] bool is_found_in(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace weir::detail::registry

#pragma once

#include <algorithm>
#include <string_view>

namespace weir::detail {

inline constexpr std::string_view topic_name_rule = "1 to 249 letters, digits, '.', '_' or '-'";

inline bool is_topic_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= 249 && name != "." && name != ".." &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace weir::detail

#include "topology/topic_patterns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/text.hpp"
#include "weir/errors.hpp"

namespace weir::detail {

TopicTest compile_pattern(const std::string& pattern) {
  // No topic's name has these, and a description would have to escape them.
  const auto is_odd = [](char c) { return c <= ' ' || c == '"' || c == '/' || c > '~'; };
  constexpr std::size_t longest = 2000;
  if (pattern.empty() || pattern.size() > longest || std::ranges::any_of(pattern, is_odd)) {
    throw UsageError{fmt::format(
        "the pattern {} must be 1 to {} ASCII characters, with no blank, quote or slash",
        in_quotes(pattern), longest)};
  }
  try {
    return [expression = std::regex{pattern}](const std::string& topic) {
      return std::regex_match(topic, expression);
    };
  } catch (const std::regex_error& error) {
    throw UsageError{fmt::format("the pattern {} is no regular expression: {}", in_quotes(pattern),
                                 error.what())};
  }
}

}  // namespace weir::detail

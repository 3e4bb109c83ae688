#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::detail {

/// From `from` up to but not including `to`.
struct KeyRange {
  std::string from;
  std::optional<std::string> to = {};
  bool reverse = false;

  [[nodiscard]] bool contains(std::string_view key) const {
    return key >= from && (!to || key < *to);
  }
};

}  // namespace weir::detail

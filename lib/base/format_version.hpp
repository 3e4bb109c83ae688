#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "weir/errors.hpp"

namespace weir::detail {

/// Refuses what a later release wrote, which this one could only misread and then overwrite.
inline void check_format(std::string_view what, std::uint32_t found, std::uint32_t known) {
  if (found <= known) return;
  throw Error{
      fmt::format("{} is in format {}, but this version of Weir knows formats up to {}; "
                  "run a newer one",
                  what, found, known)};
}

}  // namespace weir::detail

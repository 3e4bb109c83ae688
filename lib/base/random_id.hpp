#pragma once

#include <cstdint>
#include <random>

namespace weir::detail {

/// Positive, and from the system's entropy: it must differ between processes started at once.
inline std::int64_t random_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::int64_t>{1, INT64_MAX}(entropy);
}

}  // namespace weir::detail

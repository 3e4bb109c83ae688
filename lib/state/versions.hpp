#pragma once

#include <optional>
#include <string_view>

#include "state/cache.hpp"

// The entries of a versioned store: one for each key and time.

namespace weir::detail {

/// Gives the time of the version that was in force at `as_of`, and copies its value into `value` if
/// that is not null. With `is_only_latest`, a version that has a successor is not found.
std::optional<Timestamp> read_version(Cache& cache, std::string_view key, Timestamp as_of,
                                      bool is_only_latest, void* value);

/// A null value erases.
Version add_version(Cache& cache, std::string_view key, const void* value, Timestamp time);

}  // namespace weir::detail

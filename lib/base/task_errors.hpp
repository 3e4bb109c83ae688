#pragma once

#include "weir/errors.hpp"

// Failures about which `task.failure.action` is not asked.

namespace weir::detail {

/// Another owner of the task has shown itself. Starting the task afresh settles which of the two is
/// the zombie.
struct Superseded : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

/// One of those in docs/protocol.md. The process stops.
struct BrokenInvariant : EnvironmentError {
  explicit BrokenInvariant(const std::string& what)
      : EnvironmentError{"an invariant is broken, which is a fault in Weir: " + what} {}
};

}  // namespace weir::detail

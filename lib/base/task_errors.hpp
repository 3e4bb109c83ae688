#pragma once

#include "weir/errors.hpp"

// Failures about which `task.failure.action` is not asked.

namespace weir::detail {

/// Another owner of the task has shown itself. Starting the task afresh settles which of the two is
/// the zombie.
struct Superseded : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

/// A record has failed after changing a value of which there is no copy.
struct Rerun : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

inline bool is_rerun(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const Rerun&) {
  return true;
} catch (...) {
  return false;
}

/// One of those in docs/protocol.md. The process stops.
struct BrokenInvariant : EnvironmentError {
  explicit BrokenInvariant(const std::string& what)
      : EnvironmentError{"an invariant is broken, which is a fault in Weir: " + what} {}
};

}  // namespace weir::detail

#pragma once

#include "weir/errors.hpp"

namespace weir::detail {

/// Another owner of the task has shown itself. Starting the task afresh settles which of the two is
/// the zombie, so that is done whatever `task.failure.action` says.
struct Superseded : EnvironmentError {
  using EnvironmentError::EnvironmentError;
};

}  // namespace weir::detail

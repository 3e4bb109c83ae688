#pragma once

#include "base/records.hpp"

namespace weir::detail {

/// What a task has written to topics, and not yet given up.
struct TaskOutput {
  OutputBatch& batch(bool is_early) { return is_early ? early : transactional; }
  [[nodiscard]] std::size_t bytes() const { return early.bytes() + transactional.bytes(); }

  /// It need not wait for a commit.
  OutputBatch early;
  OutputBatch transactional;
};

}  // namespace weir::detail

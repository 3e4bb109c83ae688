#pragma once

#include "base/records.hpp"
#include "state/store_set.hpp"

namespace weir::detail {

/// The records that a task wrote between two commits, frozen. One with the number 0 is empty.
struct Seal {
  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = output.bytes();
    for (const auto& [store, records] : changes) sum += records->bytes();
    return sum;
  }

  std::uint64_t number = 0;
  OutputBatch output = {};
  SealedChanges changes = {};
};

}  // namespace weir::detail

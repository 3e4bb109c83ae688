#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "base/record_buffer.hpp"
#include "base/records.hpp"
#include "task/commit_metadata.hpp"

namespace weir::detail {

/// All that a task did between two commits, frozen.
struct Seal {
  std::uint64_t number = 0;
  /// What was not taken from the task earlier.
  OutputBatch output;
  /// Changelog records, by the store's index in the topology.
  std::map<std::size_t, std::shared_ptr<const RecordBuffer>> changes;
  InputPositions positions;
};

}  // namespace weir::detail

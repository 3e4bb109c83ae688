#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/record_buffer.hpp"
#include "state/key_layout.hpp"
#include "state/storage.hpp"

namespace weir::detail {

/// Each key's last change among changelog records, under its local key and in that order. Windows
/// that have expired at `clock` are left out. The views lead into the batches and `local_keys`.
std::vector<TableWrite::Change> last_changes(
    const std::vector<std::shared_ptr<const RecordBuffer>>& batches, const KeyLayout& layout,
    std::int64_t clock, std::deque<RecordBuffer>& local_keys);

}  // namespace weir::detail

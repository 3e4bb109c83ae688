#pragma once

#include <cstddef>
#include <memory>

#include "state/storage.hpp"

namespace weir::detail {

/// Its readers have no snapshots and need none: a task's cache hides every key that is written.
std::shared_ptr<Storage> make_memory_storage(std::size_t tables);

}  // namespace weir::detail

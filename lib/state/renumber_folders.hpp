#pragma once

#include "state/state_directory.hpp"

namespace weir::detail {

/// Local files belong to a store's name and partition. This brings each store's to the folder of
/// the task that has it in this topology, and gives what each folder then holds. A crash at any
/// point loses nothing, since the names are inside the files.
std::map<TaskId, LocalMetadata> renumber_folders(StateDirectory& directory,
                                                 const Blueprint& blueprint, const Log& log);

}  // namespace weir::detail

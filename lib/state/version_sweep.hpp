#pragma once

#include <string>

#include "state/storage.hpp"

namespace weir::detail {

/// Finds the versions that no read can reach any more, a stretch of the table at a time. Each copy
/// does that for itself, since a changelog has no way to say it.
class VersionSweep {
 public:
  /// Looks at about `count` entries, and gives erasures under local keys. No version from before
  /// `history_start` may be written later.
  Changes next(StorageReader& reader, std::size_t table, Timestamp history_start,
               std::size_t count);

 private:
  std::string from_;
};

}  // namespace weir::detail

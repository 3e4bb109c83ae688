#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>
#include <string_view>

#include "state/storage.hpp"

namespace weir::detail {

/// Ranges in which scans have found only erased entries. Those stay until storage has the erasure,
/// so each scan of a queue would step over more of them.
class ErasedRuns {
 public:
  [[nodiscard]] std::optional<KeyRange> around(std::string_view key) const;
  /// Both ends are included.
  void add(std::string first, std::string last);
  /// For a key that is about to have a value.
  void split_at(std::string_view key);
  void clear() { starts_by_end_.clear(); }

 private:
  struct Less {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const { return a < b; }
  };

  absl::btree_map<std::string, std::string, Less> starts_by_end_;
};

}  // namespace weir::detail

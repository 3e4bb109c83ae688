#pragma once

#include <map>
#include <memory>

#include "state/storage.hpp"
#include "state/value_parts.hpp"

namespace weir::detail {

/// The committed data that a task's store starts from.
struct StoreBase {
  std::shared_ptr<Storage> storage;
  std::size_t table = 0;
  std::int64_t clock = -1;
  std::int32_t sequence = 0;
  Timestamp expiry = no_time;
  /// Null if there are none.
  std::shared_ptr<const LargeValues> large_values = {};
};

/// By the store's index in the topology.
using StoreBases = std::map<std::size_t, StoreBase>;

}  // namespace weir::detail

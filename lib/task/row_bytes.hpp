#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "topology/blueprint.hpp"

namespace weir::detail {

struct RowSerde {
  const Codec* codec;
  /// A registry's serde must be told a topic that it would have been told anyway.
  std::string_view topic;
  bool is_key;
  bool is_of_sessions = false;
};

/// Those that may fit a key or a value of that node's, nearest first.
std::vector<RowSerde> serdes_near(const Blueprint& blueprint, std::size_t node, bool is_key);

/// Encodes the key or value of a row that a processor has made, for an error or a dead letter. The
/// serde is the nearest of that type: of the node's sinks, of its stores, of the rest of the
/// topology, or a built-in one. Empty if there is none, or if it refuses.
std::optional<std::string> row_bytes(const Blueprint& blueprint, std::size_t node,
                                     const RowPart& part, bool is_key);

}  // namespace weir::detail

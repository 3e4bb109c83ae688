#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "topology/blueprint.hpp"

namespace weir::detail {

/// Encodes the key or value of a row that a processor has made, for an error or a dead letter. The
/// serde is the nearest of that type: of the node's sinks, of its stores, of the rest of the
/// topology, or a built-in one. Empty if there is none, or if it refuses.
std::optional<std::string> row_bytes(const Blueprint& blueprint, std::size_t node,
                                     const RowPart& part, bool is_key);

}  // namespace weir::detail

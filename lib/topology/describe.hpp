#pragma once

#include <string>

#include "topology/blueprint.hpp"

namespace weir::detail {

const char* name_of(NodeKind kind);
const char* name_of(StoreKind kind);

std::string describe(const Blueprint& blueprint);
/// For Graphviz.
std::string describe_as_dot(const Blueprint& blueprint);
std::string describe_as_mermaid(const Blueprint& blueprint);

/// Pairs of nodes: each flow, and each topic that the topology both writes and reads.
std::vector<std::pair<std::size_t, std::size_t>> arrows(const Blueprint& blueprint);

}  // namespace weir::detail

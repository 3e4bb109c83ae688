#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "topology/blueprint.hpp"

// Wiring that is allowed, but that loses records or splits state unless it is meant.

namespace weir::detail {

struct DeclaredOutput {
  Port* const* port;
  bool may_be_unwired;
};

/// Builds a processor, and lists the outputs that it has, in order of declaration.
std::unique_ptr<ProcessorBase> build_processor(const NodeSpec& spec, const StoreFinder& find_store,
                                               std::vector<DeclaredOutput>& outputs);

/// `processor` is null for a source.
std::vector<std::string> wiring_warnings(const Blueprint& blueprint, std::size_t node,
                                         ProcessorBase* processor,
                                         const std::vector<DeclaredOutput>& outputs);

}  // namespace weir::detail

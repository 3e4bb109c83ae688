#pragma once

#include <cstddef>

#include "weir/detail/graph.hpp"

namespace weir::detail {

template <class Handle>
struct StoreLink {
  const Graph* graph;
  std::size_t index;
  SharedFunction<Handle(StoreCore&)> bind;
};

}  // namespace weir::detail

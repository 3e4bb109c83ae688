#pragma once

#include <optional>

#include "weir/registry.hpp"
#include "weir/stock/windows.hpp"
#include "weir/topology.hpp"

namespace trade_bars {

struct Options {
  weir::Tumbling windows{.size = std::chrono::minutes{1}, .grace = std::chrono::seconds{5}};
  weir::Duration silence = std::chrono::minutes{5};
  /// With no URL, messages are bare Protobuf.
  weir::RegistryOptions registry;
};

/// Throws UsageError.
weir::Topology build(const Options& options);

}  // namespace trade_bars

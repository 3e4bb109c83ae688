#pragma once

#include <fmt/core.h>

#include "commit/committed_history.hpp"
#include "topology/blueprint.hpp"

// What another version of the topology may have done to a store.

namespace weir::detail {

inline constexpr std::string_view unfinished_reshard =
    "--reshard has begun and not finished. Run it again, and start the application after that";

inline std::optional<std::string> why_unreadable(const Blueprint& blueprint, std::size_t store,
                                                 const CommittedHistory& committed) {
  const StoreSpec& spec = blueprint.stores()[store];
  const std::int64_t written = committed.value_version(blueprint.changelog(store));
  if (written <= spec.value_version()) return std::nullopt;
  return fmt::format(
      "store '{}' may hold values of version {}, but its serde knows only version {}. To go back "
      "to the earlier type, give that a higher version with serde::upgraded",
      spec.name, written, spec.value_version());
}

inline std::string missed_input(const StoreSpec& store) {
  return fmt::format(
      "store '{}' has missed input: a version of the topology that lacks it has run since it was "
      "last committed",
      store.name);
}

}  // namespace weir::detail

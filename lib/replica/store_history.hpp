#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "task/checkpoint.hpp"
#include "topology/blueprint.hpp"

// What another version of the topology may have done to a store.

namespace weir::detail {

inline constexpr std::string_view unfinished_reshard =
    "--reshard has begun and not finished. Run it again, and start the application after that";

inline std::optional<std::string> why_unreadable(const Blueprint& blueprint, std::size_t store,
                                                 const Checkpoint& committed) {
  const StoreSpec& spec = blueprint.stores()[store];
  const auto written = committed.value_versions.find(hash_of(blueprint.changelog(store)));
  if (written == committed.value_versions.end() || written->second <= spec.value_version())
    return std::nullopt;
  return fmt::format(
      "store '{}' may hold values of version {}, but its serde knows only version {}. To go back "
      "to the earlier type, give that a higher version with serde::upgraded",
      spec.name, written->second, spec.value_version());
}

/// Whether the last commit was made by a topology of Weir's that lacks the store.
inline bool lacks(const Checkpoint& committed, const std::string& changelog) {
  return committed.lineage != Lineage::none && !committed.end_of(changelog);
}

inline bool is_resharding(const Checkpoint& committed) {
  return std::ranges::any_of(committed.inputs,
                             [](const auto& input) { return input.second.reshard.has_value(); });
}

inline std::string missed_input(const StoreSpec& store) {
  return fmt::format(
      "store '{}' has missed input: a version of the topology that lacks it has run since it was "
      "last committed",
      store.name);
}

}  // namespace weir::detail

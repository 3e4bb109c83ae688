#pragma once

#include <optional>
#include <string>

#include "manifest.pb.h"
#include "topology/blueprint.hpp"

// What a build makes of a store or a repartition, and whether that fits what another has written.

namespace weir::detail {

format::Definition define_store(const Blueprint& blueprint, std::size_t store);
format::Definition define_repartition(const Blueprint& blueprint, std::size_t source);

bool is_same(const format::Definition& one, const format::Definition& other);
/// Whether a serde has a part that only its bytes can tell anything of.
bool has_unknown_part(const format::Structure& serde);

/// Why values that `before` has written would be misread or refused by `now`, if they would.
std::optional<std::string> why_misread(const format::Structure& before,
                                       const format::Structure& now);
/// Why equal keys would have other bytes, if they would.
std::optional<std::string> why_other_bytes(const format::Structure& before,
                                           const format::Structure& now);

}  // namespace weir::detail

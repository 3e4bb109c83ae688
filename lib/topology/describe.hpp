#pragma once

#include <string>

#include "topology/blueprint.hpp"

namespace weir::detail {

std::string describe(const Blueprint& blueprint);

}  // namespace weir::detail

#pragma once

namespace weir::detail {

enum class Guarantee { at_least_once, exactly_once, at_most_once };

}  // namespace weir::detail

#pragma once

#include <functional>

namespace weir::stock {

/// Whose records are kept when they find no match.
enum class JoinKind { inner, left, outer };

/// Makes a result from the two sides of a join. A side is null where it has no match and the kind
/// of join allows that.
template <class Left, class Right, class Result>
using Joiner = std::function<Result(const Left*, const Right*)>;

}  // namespace weir::stock

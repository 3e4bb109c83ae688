#pragma once

#include "queries/question.hpp"

namespace weir::detail {

/// Asks all processes that hold a query's partitions at once, and calls `done` as soon as their
/// answers settle it. That may be before this returns. `decoded` is the store whose serdes `done`
/// runs, if any.
void gather(Services& services, Question question, std::optional<std::size_t> decoded,
            OnRawPage done);

}  // namespace weir::detail

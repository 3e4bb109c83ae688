#pragma once

#include "queries/question.hpp"

namespace weir::detail {

/// Asks all processes that hold a query's partitions at once, and calls `done` as soon as their
/// answers settle it. That may be before this returns.
void gather(Services& services, Question question, OnRawPage done);

}  // namespace weir::detail

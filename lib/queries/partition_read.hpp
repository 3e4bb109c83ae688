#pragma once

#include "actors/services.hpp"
#include "queries.pb.h"

namespace weir::detail {

inline constexpr std::uint32_t query_format = 1;
inline constexpr std::size_t most_rows_a_page = 1000;
inline constexpr std::size_t most_bytes_a_page = 1U << 20U;

/// A store's index in the topology. Throws UsageError unless it is there and is queryable.
std::size_t find_queryable(const Blueprint& blueprint, std::string_view name);
/// Empty for a global store.
std::optional<TaskId> task_holding(const Blueprint& blueprint, std::size_t store,
                                   std::int32_t partition);

/// Answers from this process's own copy, once all that it knows to be committed has reached that.
/// Throws TryAgain and UsageError.
format::PartitionAnswer read_partition(Services& services, const format::PartitionQuery& query);

}  // namespace weir::detail

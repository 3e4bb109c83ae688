#pragma once

#include "actors/services.hpp"
#include "queries.pb.h"

namespace weir::detail {

inline constexpr std::uint32_t query_format = 2;
inline constexpr std::size_t most_rows_a_page = 1000;
inline constexpr std::size_t most_bytes_a_page = 1U << 20U;

/// A store's index in the topology. Throws UsageError unless it is there and is queryable.
std::size_t find_queryable(const Blueprint& blueprint, std::string_view name);

/// Where a store lies.
struct StoreSite {
  StoreSite(const Blueprint& blueprint, std::size_t its_index);

  std::size_t index;
  /// Empty for a global store.
  std::optional<std::int32_t> subtopology;
  /// Among the stores of that.
  std::size_t place = 0;
};

/// Reads one partition from this process's own copy. False if that cannot give a right answer, and
/// what `read` has found must then be dropped.
bool read_copy(Services& services, const cluster::Routes* routes, const StoreSite& store,
               std::int32_t partition, bool allow_standby, SharedCopy::Read read);

/// Answers from this process's own copies. Throws TryAgain and UsageError.
format::PeerAnswer read_locally(Services& services, const format::PeerQuery& query);

/// Adds the rows of a range in other partitions, and keeps as many as are sure and fit a page.
void merge_range(format::PeerAnswer& all, format::PeerAnswer more, std::size_t limit);

}  // namespace weir::detail

#pragma once

#include "manifest/traces.hpp"

namespace weir::detail {

/// What a build's serdes make of a sample of a store's changelog. It registers no schema.
struct ChangelogSample {
  ChangelogSample(const Blueprint& blueprint, std::size_t store, const Traces& traces);

  std::int64_t records = 0;
  std::int64_t undecodable = 0;
  /// The place of the first of those, and the cause.
  std::string first_failure;
  /// Those whose keys the build would write as other bytes.
  std::int64_t unfindable = 0;
  /// Those that lie elsewhere than a repartition would send their key.
  std::int64_t unhashed = 0;
};

}  // namespace weir::detail

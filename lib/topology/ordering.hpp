#pragma once

#include <optional>
#include <set>
#include <string>

#include "weir/detail/graph.hpp"

namespace weir::detail {

class Blueprint;
struct Subtopology;

/// Which inputs of a sub-topology are put in order of time, for processors that need that.
struct Ordering {
  std::set<std::size_t> sources;
  /// How far the order stays behind their watermarks.
  Duration delay{0};
  /// Where records wait. One input that is in order by itself needs none.
  std::optional<std::size_t> store;
};

/// Throws UsageError if a processor's order cannot be had. Adds the store to `graph`, which must be
/// the blueprint's, unless it has it already.
Ordering plan_ordering(const Blueprint& blueprint, const Subtopology& part, Graph& graph);

/// For a processor that schedules on the watermark. Throws UsageError if its records would need a
/// store to wait in, of which the topology could not know.
void check_order_is_stated(const Blueprint& blueprint, std::size_t node);

/// The key of a record that waits. Such keys lie by time, and then as the records did in Kafka.
struct HeldKey {
  static HeldKey parse(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  Timestamp time;
  std::string_view topic;
  /// Negative for one that a restore has put before all that the topic now holds.
  std::int64_t offset;
  std::optional<std::string_view> key;
  bool is_broadcast = false;
};

}  // namespace weir::detail

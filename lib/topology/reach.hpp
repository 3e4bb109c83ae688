#pragma once

#include <set>

#include "topology/blueprint.hpp"

// Which records reach which stores, and under which keys. All numbers are indexes into the graph.

namespace weir::detail {

/// The first processor that has the store, which in a stock step is the one that writes it.
std::size_t writer_of(const Blueprint& blueprint, std::size_t store);

/// The source that reads the store's `source_topic`, if there is one.
std::optional<std::size_t> source_of_table(const Blueprint& blueprint, std::size_t store);

/// The sources whose records reach a node, also through repartitions.
std::set<std::size_t> sources_behind(const Blueprint& blueprint, std::size_t node);

/// The logged stores of a sub-topology, and those that its records reach through repartitions.
std::set<std::size_t> stores_fed_by(const Blueprint& blueprint, const Subtopology& part);

/// Whether one node's records reach another, also through repartitions.
bool feeds(const Blueprint& blueprint, std::size_t from, std::size_t to);

/// The local stores that rely on where a source's keys lie, unless the user has taken that upon
/// themselves with a partitioner or with `mark_as_partitioned`.
std::set<std::size_t> stores_relying_on(const Blueprint& blueprint, std::size_t source);

/// What a processor makes of repeated keys, or for a repartition what its only reader does. They
/// matter wherever another node could tell.
Repeats repeats_at(const Blueprint& blueprint, std::size_t node);

/// Throws UsageError if a store goes by keys that are known to have changed since the source.
void check_keys_stay(const Blueprint& blueprint, const Subtopology& part);

}  // namespace weir::detail

#pragma once

// Chains of stock processors, with repartitions added where a key has changed:
//
//     stream(topology, "clicks", serde::string, serde::string)
//         .group_by_key()
//         .windowed_by(Tumbling{.size = 1min, .grace = 10s})
//         .count("clicks-a-minute", {.emit = Emit::on_close})
//         .to("counts", serde::windowed(serde::string, 1min), serde::int64);

#include <optional>
#include <string>

#include "weir/fluent/cogrouped.hpp"
#include "weir/weir.hpp"

namespace weir {

/// Begins a chain with the records of a topic. The serdes are kept for the steps that store or
/// repartition them. To read null keys or values, pass `serde::nullable` of a serde.
template <SerdeLike KS, SerdeLike VS>
Stream<typename KS::Value, typename VS::Value> stream(
    Topology& topology, std::string topic, const KS& key, const VS& value,
    const SourceOptions<typename KS::Value, typename VS::Value>& options = {});

/// Begins a chain with the records of every topic that matches the pattern. See `Topology::source`.
template <SerdeLike KS, SerdeLike VS>
Stream<typename KS::Value, typename VS::Value> stream(
    Topology& topology, TopicPattern topics, const KS& key, const VS& value,
    const SourceOptions<typename KS::Value, typename VS::Value>& options = {});

/// Keeps the latest value of each key of a topic in the store `name`. A null value erases its row,
/// and a record with a null key is dropped. The topic is read from its start whatever
/// `auto.offset.reset` is, unless `source` has a reset of its own.
template <SerdeLike KS, SerdeLike VS>
Table<typename KS::Value, typename VS::Value> table(
    Topology& topology, const std::string& name, std::string topic, const KS& key, const VS& value,
    StoreOptions options = {},
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>> source =
        {});

/// Reads a topic as `table` does, and also keeps each key's values of the last `history` of event
/// time. `Stream::to_versioned_table` says what becomes of records that are out of order.
template <SerdeLike KS, SerdeLike VS>
Table<typename KS::Value, typename VS::Value> versioned_table(
    Topology& topology, const std::string& name, std::string topic, const KS& key, const VS& value,
    Duration history, StoreOptions options = {},
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>> source =
        {});

/// Reads a topic into a table that every process holds in full, so that a join with it needs no
/// repartition. The table is a global store; see `Topology::global_store`.
template <SerdeLike KS, SerdeLike VS>
GlobalTable<typename KS::Value, typename VS::Value> global_table(Topology& topology,
                                                                 std::string name,
                                                                 std::string topic, const KS& key,
                                                                 const VS& value,
                                                                 StoreOptions options = {});

}  // namespace weir

#include "weir/detail/fluent_impl.hpp"

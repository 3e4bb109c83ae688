#pragma once

// Chains of stock processors, with repartitions added where a key has changed:
//
//     stream(topology, "clicks", serde::string, serde::string)
//         .group_by_key()
//         .windowed_by(Tumbling{.size = 1min, .grace = 10s})
//         .count("clicks-a-minute", {.emit = Emit::on_close})
//         .to("counts", serde::windowed(serde::string, 1min), serde::int64);

#include "weir/fluent/grouped.hpp"
#include "weir/weir.hpp"

namespace weir {

template <SerdeLike KS, SerdeLike VS>
auto stream(Topology& topology, std::string topic, const KS& key, const VS& value,
            SourceOptions<typename KS::Value, typename VS::Value> options = {}) {
  return Stream{topology, topology.source(std::move(topic), key, value, std::move(options))}
      .with_key_serde(key)
      .with_value_serde(value);
}

/// The latest value of each key of a topic, in the store `name`. A null value erases.
template <SerdeLike KS, SerdeLike VS>
auto table(Topology& topology, const std::string& name, std::string topic, const KS& key,
           const VS& value, StoreOptions options = {}) {
  options.source_topic = topic;
  return stream(topology, std::move(topic), serde::nullable(key), serde::nullable(value))
      .to_table(name, std::move(options));
}

/// As `table`, and it keeps each key's values of the last `history` of event time.
template <SerdeLike KS, SerdeLike VS>
auto versioned_table(Topology& topology, const std::string& name, std::string topic, const KS& key,
                     const VS& value, Duration history, StoreOptions options = {}) {
  return stream(topology, std::move(topic), serde::nullable(key), serde::nullable(value))
      .to_versioned_table(name, history, std::move(options));
}

/// A table that every process holds in full, so that a join with it needs no repartition.
template <SerdeLike KS, SerdeLike VS>
auto global_table(Topology& topology, std::string name, std::string topic, const KS& key,
                  const VS& value, StoreOptions options = {}) {
  return topology.global_store(std::move(name), std::move(topic), key, value, std::move(options));
}

}  // namespace weir

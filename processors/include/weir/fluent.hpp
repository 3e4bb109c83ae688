#pragma once

// Chains of stock processors, with repartitions added where a key has changed:
//
//     stream(topology, "clicks", serde::string, serde::string)
//         .group_by_key()
//         .windowed_by(Tumbling{.size = 1min, .grace = 10s})
//         .count("clicks-a-minute", {.emit = Emit::on_close})
//         .to("counts", serde::windowed(serde::string, 1min), serde::int64);

#include "weir/fluent/cogrouped.hpp"
#include "weir/weir.hpp"

namespace weir {

/// The records of a topic. The serdes are kept for the steps that store or repartition them.
template <SerdeLike KS, SerdeLike VS>
auto stream(Topology& topology, std::string topic, const KS& key, const VS& value,
            const SourceOptions<typename KS::Value, typename VS::Value>& options = {}) {
  return Stream{topology, topology.source(std::move(topic), key, value, options)}
      .with_key_serde(key)
      .with_value_serde(value);
}

/// Of every topic that matches; see `Topology::source`.
template <SerdeLike KS, SerdeLike VS>
auto stream(Topology& topology, TopicPattern topics, const KS& key, const VS& value,
            const SourceOptions<typename KS::Value, typename VS::Value>& options = {}) {
  return Stream{topology, topology.source(std::move(topics), key, value, options)}
      .with_key_serde(key)
      .with_value_serde(value);
}

namespace detail {

template <class KS, class VS>
using RowOptions =
    SourceOptions<std::optional<typename KS::Value>, std::optional<typename VS::Value>>;

template <class KS, class VS>
auto rows_of(Topology& topology, std::string topic, const KS& key, const VS& value,
             RowOptions<KS, VS>& options) {
  if (!options.reset) options.reset = OffsetReset::earliest;
  return weir::stream(topology, std::move(topic), serde::nullable(key), serde::nullable(value),
                      options);
}

}  // namespace detail

/// The latest value of each key of a topic, in the store `name`. A null value erases. The topic is
/// read from its start whatever `auto.offset.reset` is, unless `source` has a reset of its own.
template <SerdeLike KS, SerdeLike VS>
auto table(Topology& topology, const std::string& name, std::string topic, const KS& key,
           const VS& value, StoreOptions options = {}, detail::RowOptions<KS, VS> source = {}) {
  options.source_topic = topic;
  return detail::rows_of(topology, std::move(topic), key, value, source)
      .to_table(name, std::move(options));
}

/// As `table`, and it keeps each key's values of the last `history` of event time.
template <SerdeLike KS, SerdeLike VS>
auto versioned_table(Topology& topology, const std::string& name, std::string topic, const KS& key,
                     const VS& value, Duration history, StoreOptions options = {},
                     detail::RowOptions<KS, VS> source = {}) {
  options.source_topic = topic;
  return detail::rows_of(topology, std::move(topic), key, value, source)
      .to_versioned_table(name, history, std::move(options));
}

/// A table that every process holds in full, so that a join with it needs no repartition.
template <SerdeLike KS, SerdeLike VS>
auto global_table(Topology& topology, std::string name, std::string topic, const KS& key,
                  const VS& value, StoreOptions options = {}) {
  return topology.global_store(std::move(name), std::move(topic), key, value, std::move(options));
}

}  // namespace weir
